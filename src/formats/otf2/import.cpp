// Reads the regions, metrics, attributes and parameters of an OTF2 archive, one location after the other.
#include <cmath>

#include "formats/importers.h"
#include "formats/name_label.h"
#include "formats/otf2/definitions.h"
#include "formats/otf2/sealed_reader.h"

namespace luge::formats {
namespace {

using State = SealedReader::State;

trace::Kind kind_of(OTF2_Paradigm paradigm) {
    if (paradigm == OTF2_PARADIGM_USER) return trace::Kind::kPhase;
    if (paradigm == OTF2_PARADIGM_MPI) return trace::Kind::kMpi;
    return paradigm == OTF2_PARADIGM_OPENMP ? trace::Kind::kOpenmp : trace::Kind::kFunction;
}

double number_of(OTF2_Type type, OTF2_MetricValue value) {
    if (type == OTF2_TYPE_DOUBLE) return value.floating_point;
    return type == OTF2_TYPE_INT64 ? static_cast<double>(value.signed_int)
                                   : static_cast<double>(value.unsigned_int);
}

// All the records of a cut file but the last. `read` and `close` are the library's, for that sort of file.
uint64_t count_sound_records(OTF2_Reader* reader, auto* source, auto read, auto close) {
    if (source == nullptr) return 0;
    uint64_t records = 0;
    for (uint64_t one = 0; read(reader, source, 1, &one) == OTF2_SUCCESS && one == 1;) records++;
    close(reader, source);
    return records - std::min<uint64_t>(records, 1);
}

class Importer {
public:
    Importer(const SealedReader& archive, TraceBuilder& builder)
        : archive_(archive), reader_(archive.get()), builder_(builder) {
        OTF2_EvtReaderCallbacks* set = callbacks_.get();
        OTF2_EvtReaderCallbacks_SetEnterCallback(set, callback<&Importer::enter>);
        OTF2_EvtReaderCallbacks_SetLeaveCallback(set, callback<&Importer::leave>);
        OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback(set, callback<&Importer::enter_context>);
        OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback(set, callback<&Importer::leave_context>);
        OTF2_EvtReaderCallbacks_SetMetricCallback(set, callback<&Importer::count>);
        OTF2_EvtReaderCallbacks_SetParameterStringCallback(set, callback<&Importer::annotate_text>);
        OTF2_EvtReaderCallbacks_SetParameterIntCallback(set, callback<&Importer::annotate>);
        OTF2_EvtReaderCallbacks_SetParameterUnsignedIntCallback(set, callback<&Importer::annotate>);
    }

    void read() {
        read_global_definitions();
        builder_.set_clock(all_.first_tick, all_.ticks_per_second);
        for (const auto& [id, location] : all_.locations) OTF2_Reader_SelectLocation(reader_, id);
        OTF2_Reader_OpenDefFiles(reader_);
        OTF2_Reader_OpenEvtFiles(reader_);
        for (const auto& [id, location] : all_.locations) {
            read_local_definitions(id);
            add_track(location);
            read_events(id, location);
            builder_.rest(track_);
        }
    }

private:
    template <auto Method, typename... Fields>
    static OTF2_CallbackCode callback(OTF2_LocationRef, OTF2_TimeStamp time, uint64_t, void* self,
                                      OTF2_AttributeList* attributes, Fields... fields) {
        (static_cast<Importer*>(self)->*Method)(time, attributes, fields...);
        return OTF2_CALLBACK_SUCCESS;
    }

    void note(const std::string& part, State state) {
        builder_.note_loss(archive_.path_of(part) +
                           (state == State::kMissing ? " is missing" : " is cut or damaged"));
    }

    // No record is smaller than a byte. The bound ends any loop that damage leads the library into.
    uint64_t most_records(const std::string& part) const {
        return std::filesystem::file_size(archive_.path_of(part));
    }

    void read_global_definitions() {
        const State state = archive_.admit(".def");
        if (state == State::kWhole && all_.read(reader_, most_records(".def"))) return;
        if (state == State::kCut) {
            all_.read(reader_, count_sound_records(reader_, OTF2_Reader_GetGlobalDefReader(reader_),
                                                   OTF2_Reader_ReadGlobalDefinitions,
                                                   OTF2_Reader_CloseGlobalDefReader));
        }
        note(".def", state);
        for (OTF2_LocationRef id : archive_.stored_locations()) all_.locations.try_emplace(id);
    }

    // With a location's own definitions, the library corrects the ids and the clock of its events.
    void read_local_definitions(OTF2_LocationRef id) {
        const std::string part = fmt::format("/{}.def", id);
        const State state = archive_.admit(part);
        if (state == State::kMissing) return;
        OTF2_DefReader* source = OTF2_Reader_GetDefReader(reader_, id);
        uint64_t count = 0;
        if (source == nullptr ||
            OTF2_Reader_ReadLocalDefinitions(reader_, source, most_records(part), &count) != OTF2_SUCCESS ||
            state == State::kCut)
            builder_.note_loss(archive_.path_of(part) +
                               " is cut or damaged, so its calls may have wrong names");
        if (source != nullptr) OTF2_Reader_CloseDefReader(reader_, source);
    }

    void read_events(OTF2_LocationRef id, const Otf2Definitions::Location& location) {
        const std::string part = fmt::format("/{}.evt", id);
        const State state = archive_.admit(part);
        if (state == State::kMissing) {
            if (location.events > 0) note(part, state);
            return;
        }
        const uint64_t most =
            state == State::kWhole
                ? most_records(part)
                : count_sound_records(reader_, OTF2_Reader_GetEvtReader(reader_, id),
                                      OTF2_Reader_ReadLocalEvents, OTF2_Reader_CloseEvtReader);
        OTF2_EvtReader* source = OTF2_Reader_GetEvtReader(reader_, id);
        if (source == nullptr) return note(part, state);
        OTF2_Reader_RegisterEvtCallbacks(reader_, source, callbacks_.get(), this);
        uint64_t count = 0;
        if (OTF2_Reader_ReadLocalEvents(reader_, source, most, &count) != OTF2_SUCCESS ||
            state == State::kCut)
            note(part, state);
        OTF2_Reader_CloseEvtReader(reader_, source);
    }

    // OTF2 has no process or thread ids, so both count up from 1.
    void add_track(const Otf2Definitions::Location& location) {
        auto [process, is_new] = processes_.try_emplace(location.group);
        if (is_new) {
            process->second = builder_.add_process(static_cast<int>(processes_.size()),
                                                   name_in(all_.groups, location.group));
        }
        track_ = builder_.add_track(process->second, ++threads_, all_.text(location.name));
    }

    void enter(uint64_t time, OTF2_AttributeList* attributes, OTF2_RegionRef region) {
        builder_.enter(track_, region_name(region), time, arguments_of(attributes));
    }
    void leave(uint64_t time, OTF2_AttributeList* attributes, OTF2_RegionRef region) {
        builder_.exit(track_, region_name(region), time, TraceBuilder::EarlyExit::kOverlaps,
                      arguments_of(attributes));
    }
    void enter_context(uint64_t time, OTF2_AttributeList* attributes, OTF2_CallingContextRef context,
                       uint32_t) {
        enter(time, attributes, all_.contexts[context]);
    }
    void leave_context(uint64_t time, OTF2_AttributeList* attributes, OTF2_CallingContextRef context) {
        leave(time, attributes, all_.contexts[context]);
    }
    void annotate(uint64_t time, OTF2_AttributeList*, OTF2_ParameterRef parameter, trace::Value value) {
        builder_.annotate(track_, time, {name_in(all_.parameters, parameter), std::move(value)});
    }
    void annotate_text(uint64_t time, OTF2_AttributeList*, OTF2_ParameterRef parameter, OTF2_StringRef text) {
        annotate(time, nullptr, parameter, all_.text(text));
    }

    void count(uint64_t time, OTF2_AttributeList*, OTF2_MetricRef metric, uint8_t count,
               const OTF2_Type* types, const OTF2_MetricValue* values) {
        const std::vector<OTF2_MetricMemberRef>& members = all_.metrics[metric];
        for (size_t index = 0; index < std::min<size_t>(count, members.size()); index++) {
            const Otf2Definitions::MetricMember& member = all_.members[members[index]];
            auto [counter, is_new] = counters_.try_emplace(members[index]);
            if (is_new) {
                counter->second = builder_.add_name({.kind = trace::Kind::kCounter,
                                                     .text = all_.name(member.name, members[index]),
                                                     .role = trace::Role::kCounter});
            }
            builder_.count(track_, counter->second, time,
                           number_of(types[index], values[index]) * member.scale);
        }
    }

    std::string name_in(std::unordered_map<uint32_t, std::optional<OTF2_StringRef>>& table,
                        uint32_t id) const {
        return all_.name(table[id].value_or(Otf2Definitions::kNone), id);
    }

    trace::NameId region_name(OTF2_RegionRef id) {
        auto [known, is_new] = regions_.try_emplace(id);
        if (!is_new) return known->second;
        const Otf2Definitions::Region& region = all_.regions[id];
        trace::Name name{.kind = kind_of(region.paradigm),
                         .text = all_.name(region.name, id),
                         .symbol = all_.text(region.symbol),
                         .file = all_.text(region.file),
                         .line = region.line};
        if (name.symbol == name.text) name.symbol.clear();
        apply_name_label(all_.text(region.description), name);
        return known->second = builder_.add_name(std::move(name));
    }

    trace::Value value_of(OTF2_Type type, OTF2_AttributeValue value) const {
        // clang-format off
        switch (type) {
            case OTF2_TYPE_INT8: return int64_t{value.int8};
            case OTF2_TYPE_INT16: return int64_t{value.int16};
            case OTF2_TYPE_INT32: return int64_t{value.int32};
            case OTF2_TYPE_INT64: return value.int64;
            case OTF2_TYPE_UINT8: return uint64_t{value.uint8};
            case OTF2_TYPE_UINT16: return uint64_t{value.uint16};
            case OTF2_TYPE_UINT64: case OTF2_TYPE_LOCATION: return value.uint64;
            case OTF2_TYPE_FLOAT: return double{value.float32};
            case OTF2_TYPE_DOUBLE: return value.float64;
            case OTF2_TYPE_STRING: return all_.text(value.stringRef);
            default: return uint64_t{value.uint32};  // as every other reference is
        }
        // clang-format on
    }

    std::vector<trace::Argument> arguments_of(const OTF2_AttributeList* attributes) {
        std::vector<trace::Argument> arguments;
        for (uint32_t index = 0; attributes && index < OTF2_AttributeList_GetNumberOfElements(attributes);
             index++) {
            OTF2_AttributeRef id = 0;
            OTF2_Type type = OTF2_TYPE_NONE;
            OTF2_AttributeValue value{};
            if (OTF2_AttributeList_GetAttributeByIndex(attributes, index, &id, &type, &value) == OTF2_SUCCESS)
                arguments.push_back({name_in(all_.attributes, id), value_of(type, value)});
        }
        return arguments;
    }

    const SealedReader& archive_;
    OTF2_Reader* reader_;
    TraceBuilder& builder_;
    Handle<OTF2_EvtReaderCallbacks, OTF2_EvtReaderCallbacks_Delete> callbacks_{OTF2_EvtReaderCallbacks_New()};
    Otf2Definitions all_;
    std::unordered_map<OTF2_LocationGroupRef, trace::ProcessId> processes_;
    std::unordered_map<OTF2_RegionRef, trace::NameId> regions_;
    std::unordered_map<OTF2_MetricMemberRef, trace::NameId> counters_;
    int threads_ = 0;
    trace::TrackId track_ = 0;  // of the location being read
};

}  // namespace

void read_otf2(const std::filesystem::path& anchor, const std::filesystem::path& scratch,
               TraceBuilder& builder) {
    const SealedReader archive(anchor, scratch);
    Importer(archive, builder).read();
}

}  // namespace luge::formats
