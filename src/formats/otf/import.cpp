// Reads the functions, counters and key-value pairs of an OTF trace, one stream after the other.
#include <fnmatch.h>
#include <otf.h>

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_map>

#include "formats/handle.h"
#include "formats/importers.h"
#include "formats/name_label.h"
#include "formats/otf/plain_text.h"
#include "formats/staging.h"
#include "support/error.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kUsualTicksPerSecond = 1'000'000;

double counter_value(uint64_t bits, uint32_t properties) {
    const uint32_t type = properties & OTF_COUNTER_VARTYPE_BITS;
    if (type == OTF_COUNTER_VARTYPE_DOUBLE) return std::bit_cast<double>(bits);
    if (type == OTF_COUNTER_VARTYPE_FLOAT) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    return OTF_COUNTER_VARTYPE_ISSIGNED(type) ? static_cast<double>(static_cast<int64_t>(bits))
                                              : static_cast<double>(bits);
}

// An array that ends in its only zero is text.
trace::Value array_value(OTF_KeyValueList* list, uint32_t key) {
    uint32_t size = 0;
    OTF_KeyValueList_getArrayLength(list, key, &size);
    std::string bytes(size, 0);
    OTF_KeyValueList_getByteArray(list, key, reinterpret_cast<uint8_t*>(bytes.data()), &size);
    if (bytes.empty() || bytes.find('\0') != bytes.size() - 1) return trace::Blob{bytes};
    bytes.pop_back();
    return bytes;
}

trace::Value value_of(OTF_KeyValueList* list, const OTF_KeyValuePair& pair) {
    const OTF_Value& value = pair.value;
    // clang-format off
    switch (pair.type) {
        case OTF_CHAR: return std::string(1, value.otf_char);
        case OTF_INT8: return int64_t{value.otf_int8};
        case OTF_INT16: return int64_t{value.otf_int16};
        case OTF_INT32: return int64_t{value.otf_int32};
        case OTF_INT64: return value.otf_int64;
        case OTF_UINT8: return uint64_t{value.otf_uint8};
        case OTF_UINT16: return uint64_t{value.otf_uint16};
        case OTF_UINT32: return uint64_t{value.otf_uint32};
        case OTF_FLOAT: return double{value.otf_float};
        case OTF_DOUBLE: return value.otf_double;
        case OTF_BYTE_ARRAY: return array_value(list, pair.key);
        default: return value.otf_uint64;
    }
    // clang-format on
}

// Hands records to methods of one object. A method takes as many of the first fields as it needs.
template <typename Owner>
class Handlers {
public:
    explicit Handlers(Owner& owner) : owner_(owner) {}

    OTF_HandlerArray* get() const { return array_.get(); }

    template <auto Method>
    void add(uint32_t record) {
        const auto handler = reinterpret_cast<void (*)()>(handler_for<Method>(Method));
        OTF_HandlerArray_setHandler(get(), reinterpret_cast<OTF_FunctionPointer*>(handler), record);
        OTF_HandlerArray_setFirstHandlerArg(get(), &owner_, record);
    }

private:
    template <auto Method, typename... Fields>
    static auto handler_for(void (Owner::*)(Fields...)) {
        return +[](void* owner, Fields... fields) {
            (static_cast<Owner*>(owner)->*Method)(fields...);
            return OTF_RETURN_OK;
        };
    }

    Owner& owner_;
    Handle<OTF_HandlerArray, OTF_HandlerArray_close> array_{OTF_HandlerArray_open()};
};

class Importer {
public:
    Importer(const fs::path& anchor, const fs::path& scratch, TraceBuilder& builder)
        : given_(anchor),
          text_(as_plain_text(anchor, scratch)),
          base_(fs::path(text_.anchor).replace_extension()),
          builder_(builder) {
        definitions_.add<&Importer::define_resolution>(OTF_DEFTIMERRESOLUTION_RECORD);
        definitions_.add<&Importer::define_time_range>(OTF_DEFTIMERANGE_RECORD);
        definitions_.add<&Importer::define_process>(OTF_DEFPROCESS_RECORD);
        definitions_.add<&Importer::define_group>(OTF_DEFFUNCTIONGROUP_RECORD);
        definitions_.add<&Importer::define_function>(OTF_DEFFUNCTION_RECORD);
        definitions_.add<&Importer::define_counter>(OTF_DEFCOUNTER_RECORD);
        definitions_.add<&Importer::define_key>(OTF_DEFKEYVALUE_RECORD);
        events_.add<&Importer::enter>(OTF_ENTER_RECORD);
        events_.add<&Importer::leave>(OTF_LEAVE_RECORD);
        events_.add<&Importer::count>(OTF_COUNTER_RECORD);
    }

    void read() {
        std::set<uint32_t> streams = find_streams();
        if (!read_part(0, "def", OTF_RStream_readDefinitions, definitions_))
            builder_.note_loss(shown(file_of(0, "def")) + " is missing");
        if (listed_processes_ > 0 && listed_processes_ < processes_.size()) add_unlisted(streams);
        for (uint32_t id : streams) find_first_tick(id);
        builder_.set_clock(first_tick_, ticks_per_second_);
        for (uint32_t id : streams) {
            if (id != 0) read_part(id, "def", OTF_RStream_readDefinitions, definitions_);
            if (!read_part(id, "events", OTF_RStream_readEvents, events_))
                builder_.note_loss(shown(file_of(id, "events")) + " is missing");
            for (trace::TrackId track : std::exchange(busy_tracks_, {})) builder_.rest(track);
        }
    }

private:
    using Stream = Handle<OTF_RStream, OTF_RStream_close>;

    struct Process {
        std::string name;
        uint32_t parent = 0;
        std::optional<trace::ProcessId> process;
        std::optional<trace::TrackId> track;
    };
    struct Function {
        std::optional<std::string> text;
        uint32_t group = 0;
        std::optional<trace::NameId> name;
    };

    struct Counter {
        std::optional<std::string> text;
        uint32_t properties = 0;
        std::optional<trace::NameId> name;
    };

    Stream open(uint32_t id) const { return Stream(OTF_RStream_open(base_.c_str(), id, files_.get())); }

    std::string shown(const fs::path& file) const {
        return fs::path(given_).replace_filename(file.filename());
    }

    fs::path file_of(uint32_t stream, std::string_view part) const {
        const std::string plain = fmt::format("{}.{:x}.{}", base_.string(), stream, part);
        return fs::exists(plain + ".z") && !fs::exists(plain) ? plain + ".z" : plain;
    }

    std::set<uint32_t> find_streams() {
        std::set<uint32_t> streams;
        const Handle<OTF_MasterControl, OTF_MasterControl_close> list(OTF_MasterControl_new(files_.get()));
        if (fs::file_size(text_.anchor) > 0 && OTF_MasterControl_read(list.get(), base_.c_str()) != 0) {
            for (uint32_t index = 0; index < OTF_MasterControl_getCount(list.get()); index++) {
                const OTF_MapEntry* entry = OTF_MasterControl_getEntryByIndex(list.get(), index);
                streams.insert(entry->argument);
                listed_processes_ += entry->n;
            }
        }
        if (!streams.empty() && !text_.unterminated.contains(given_.filename())) return streams;
        if (!fs::exists(file_of(0, "def")))
            throw Error("{} is not an OTF trace: it lists no streams, and has no definitions beside it",
                        given_.string());
        listed_processes_ = 0;
        const size_t listed = streams.size();
        add_unlisted(streams);
        if (listed > 0 && streams.size() == listed && is_cut(text_.anchor))
            builder_.note_loss(given_.string() + " is cut or damaged");
        return streams;
    }

    // The anchor's list of streams is written last, so it is the first thing that a crash loses.
    void add_unlisted(std::set<uint32_t>& streams) {
        const size_t listed = streams.size();
        const std::string stem = base_.filename();
        for (const fs::directory_entry& entry : fs::directory_iterator(folder_of(text_.anchor))) {
            const std::string name = entry.path().filename();
            if (name.starts_with(stem) &&
                fnmatch(".+([0-9a-f]).events?(.z)", &name[stem.size()], FNM_EXTMATCH) == 0)
                streams.insert(std::strtoul(&name[stem.size() + 1], nullptr, 16));
        }
        if (streams.size() > listed) builder_.note_loss(given_.string() + " is cut or damaged");
    }

    // After one record, the buffer is at the time of the next. That will do if the first is of no use here.
    void find_first_tick(uint32_t id) {
        Handlers<Importer> times(*this);
        for (uint32_t record : {OTF_ENTER_RECORD, OTF_LEAVE_RECORD, OTF_COUNTER_RECORD})
            times.add<&Importer::note_time>(record);
        const Stream stream = open(id);
        OTF_RStream_setRecordLimit(stream.get(), 1);
        if (OTF_RStream_readEvents(stream.get(), times.get()) == 1)
            note_time(OTF_RStream_getEventBuffer(stream.get())->time);
    }

    void note_time(uint64_t time) { first_tick_ = std::min(first_tick_, time); }

    // A file may end in the same way whether an editor has taken its last newline or a crash has cut it
    // there.
    bool is_cut(const fs::path& path) const {
        auto has_open_call = [&](trace::TrackId track) { return builder_.innermost(track).has_value(); };
        return fs::file_size(path) == 0 || text_.cut.contains(path.filename()) ||
               (text_.unterminated.contains(path.filename()) &&
                std::ranges::any_of(busy_tracks_, has_open_call));
    }

    // Returns false if there is no such file.
    bool read_part(uint32_t id, std::string_view part, uint64_t (*reader)(OTF_RStream*, OTF_HandlerArray*),
                   const Handlers<Importer>& handlers) {
        const fs::path path = file_of(id, part);
        if (!fs::is_regular_file(path)) return false;
        if (reader(open(id).get(), handlers.get()) == OTF_READ_ERROR || is_cut(path))
            builder_.note_loss(shown(path) + " is cut or damaged");
        return true;
    }

    void define_resolution(uint32_t, uint64_t ticks_per_second) { ticks_per_second_ = ticks_per_second; }
    void define_time_range(uint32_t, uint64_t first) { note_time(first); }
    void define_process(uint32_t, uint32_t id, const char* name, uint32_t parent) {
        processes_[id].name = text_of(name);
        processes_[id].parent = parent;
    }
    void define_group(uint32_t, uint32_t id, const char* name) { groups_[id] = text_of(name); }
    void define_function(uint32_t, uint32_t id, const char* name, uint32_t group) {
        functions_[id] = {text_of(name), group};
    }
    void define_counter(uint32_t, uint32_t id, const char* name, uint32_t properties) {
        counters_[id] = {text_of(name), properties};
    }
    void define_key(uint32_t, uint32_t id, OTF_Type, const char* name) { keys_[id] = text_of(name); }

    void enter(uint64_t time, uint32_t function, uint32_t process, uint32_t, OTF_KeyValueList* pairs) {
        const trace::TrackId track = track_of(process);
        builder_.enter(track, function_name(function), time, arguments_of(pairs));
    }

    void leave(uint64_t time, uint32_t function, uint32_t process, uint32_t, OTF_KeyValueList* pairs) {
        const trace::TrackId track = track_of(process);
        // 0 stands for the innermost function, unless it has been defined.
        const std::optional<trace::NameId> name =
            function == 0 && !functions_.contains(0) ? builder_.innermost(track) : function_name(function);
        if (name) builder_.exit(track, *name, time, TraceBuilder::EarlyExit::kOverlaps, arguments_of(pairs));
    }

    void count(uint64_t time, uint32_t process, uint32_t id, uint64_t bits) {
        Counter& counter = counters_[id];
        if (!counter.name) {
            counter.name = builder_.add_name({.kind = trace::Kind::kCounter,
                                              .text = counter.text.value_or(fmt::format("#{}", id)),
                                              .role = trace::Role::kCounter});
        }
        builder_.count(track_of(process), *counter.name, time, counter_value(bits, counter.properties));
    }

    static std::string text_of(const char* text) { return text != nullptr ? text : ""; }

    trace::NameId function_name(uint32_t id) {
        Function& function = functions_[id];
        if (function.name) return *function.name;
        trace::Name name{.text = function.text.value_or(fmt::format("#{}", id)),
                         .group = groups_[function.group]};
        apply_name_label(groups_[function.group], name);
        return function.name.emplace(builder_.add_name(std::move(name)));
    }

    // A process with a parent is one of its threads.
    trace::TrackId track_of(uint32_t id) {
        Process& thread = processes_[id];
        if (!thread.track) {
            const uint32_t owner_id = thread.parent != 0 ? thread.parent : id;
            Process& owner = processes_[owner_id];
            if (!owner.process) owner.process = builder_.add_process(static_cast<int>(owner_id), owner.name);
            thread.track = builder_.add_track(*owner.process, static_cast<int>(id), thread.name);
        }
        return *busy_tracks_.insert(*thread.track).first;
    }

    std::vector<trace::Argument> arguments_of(OTF_KeyValueList* pairs) {
        std::vector<trace::Argument> arguments;
        for (uint32_t index = 0; pairs != nullptr && index < OTF_KeyValueList_getCount(pairs); index++) {
            OTF_KeyValuePair* pair = nullptr;
            if (OTF_KeyValueList_getPairByIndex(pairs, index, &pair) != 0) break;
            const auto key = keys_.find(pair->key);
            arguments.push_back(
                {key != keys_.end() ? key->second : fmt::format("#{}", pair->key), value_of(pairs, *pair)});
        }
        return arguments;
    }

    const fs::path given_;
    const PlainText text_;
    const fs::path base_;
    TraceBuilder& builder_;
    Handle<OTF_FileManager, OTF_FileManager_close> files_{OTF_FileManager_open(4)};
    Handlers<Importer> definitions_{*this};
    Handlers<Importer> events_{*this};
    uint64_t ticks_per_second_ = kUsualTicksPerSecond;
    uint64_t first_tick_ = UINT64_MAX;
    std::unordered_map<uint32_t, Process> processes_;
    size_t listed_processes_ = 0;
    std::unordered_map<uint32_t, Function> functions_;
    std::unordered_map<uint32_t, Counter> counters_;
    std::unordered_map<uint32_t, std::string> groups_;
    std::unordered_map<uint32_t, std::string> keys_;
    std::set<trace::TrackId> busy_tracks_;  // of the stream being read
};

}  // namespace

void read_otf(const fs::path& anchor, const fs::path& scratch, TraceBuilder& builder) {
    Importer(anchor, scratch, builder).read();
}

}  // namespace luge::formats
