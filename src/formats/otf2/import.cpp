// Reads the regions, metrics, attributes, parameters and MPI records of an OTF2 archive, one process after
// the other.
#include <cmath>
#include <memory>

#include "formats/importers.h"
#include "formats/name_label.h"
#include "formats/otf2/definitions.h"
#include "formats/otf2/mpi_records.h"
#include "formats/otf2/roles.h"
#include "formats/otf2/sealed_reader.h"

namespace luge::formats {
namespace {

using State = SealedReader::State;
using trace::Meaning;

// No other writer says whether a thread computed between two polls. A loop that only polls takes less.
constexpr double kLeastWorkSeconds = 10e-6;

trace::Kind kind_of(OTF2_Paradigm paradigm) {
    if (paradigm == OTF2_PARADIGM_USER) return trace::Kind::kPhase;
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
        OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(set, callback<&Importer::switch_recording>);
        Otf2MpiRecords::set_for_instants<MpiCallback>(set);
    }

    void read() {
        read_global_definitions();
        builder_.set_clock(all_.first_tick, all_.ticks_per_second);
        for (const auto& [id, location] : all_.locations) OTF2_Reader_SelectLocation(reader_, id);
        OTF2_Reader_OpenDefFiles(reader_);
        OTF2_Reader_OpenEvtFiles(reader_);
        std::map<OTF2_LocationGroupRef, std::vector<OTF2_LocationRef>> processes;
        for (const auto& [id, location] : all_.locations) processes[location.group].push_back(id);
        std::unordered_map<OTF2_LocationGroupRef, int> ranks;
        for (size_t rank = 0; rank < all_.rank_locations.size(); rank++)
            if (const auto found = all_.locations.find(all_.rank_locations[rank]);
                found != all_.locations.end())
                ranks[found->second.group] = static_cast<int>(rank);
        for (const auto& [group, locations] : processes)
            read_process(group, locations,
                         ranks.contains(group) ? std::optional(ranks[group]) : std::nullopt);
    }

private:
    template <auto Method, typename... Fields>
    static OTF2_CallbackCode callback(OTF2_LocationRef, OTF2_TimeStamp time, uint64_t position, void* self,
                                      OTF2_AttributeList* attributes, Fields... fields) {
        static_cast<Importer*>(self)->position_ = position;
        (static_cast<Importer*>(self)->*Method)(time, attributes, fields...);
        return OTF2_CALLBACK_SUCCESS;
    }

    struct MpiCallback {
        template <typename... Fields>
        static OTF2_CallbackCode call(OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position,
                                      void* self, OTF2_AttributeList* attributes, Fields...) {
            return callback<&Importer::add_mpi_instant>(location, time, position, self, attributes);
        }
    };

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

    // `listen` registers the callbacks. Returns whether all events could be read.
    bool read_events(OTF2_LocationRef id, State state, const auto& listen) {
        const std::string part = fmt::format("/{}.evt", id);
        if (state == State::kMissing) return all_.locations[id].events == 0;
        const uint64_t most =
            state == State::kWhole
                ? most_records(part)
                : count_sound_records(reader_, OTF2_Reader_GetEvtReader(reader_, id),
                                      OTF2_Reader_ReadLocalEvents, OTF2_Reader_CloseEvtReader);
        OTF2_EvtReader* source = OTF2_Reader_GetEvtReader(reader_, id);
        if (source == nullptr) return false;
        listen(source);
        uint64_t count = 0;
        const OTF2_ErrorCode result = OTF2_Reader_ReadLocalEvents(reader_, source, most, &count);
        OTF2_Reader_CloseEvtReader(reader_, source);
        return result == OTF2_SUCCESS && state == State::kWhole;
    }

    // OTF2 has no process or thread ids, so both count up from 1.
    void read_process(OTF2_LocationGroupRef group, const std::vector<OTF2_LocationRef>& locations,
                      std::optional<int> rank) {
        std::map<OTF2_LocationRef, State> states;
        mpi_ = rank ? std::make_unique<Otf2MpiRecords>(all_, *rank) : nullptr;
        for (const OTF2_LocationRef id : locations) {
            read_local_definitions(id);
            states[id] = archive_.admit(fmt::format("/{}.evt", id));
            if (mpi_)
                read_events(id, states[id],
                            [&](OTF2_EvtReader* source) { mpi_->listen(reader_, source, id); });
        }
        if (mpi_) mpi_->number();

        std::string program = name_in(all_.groups, group);
        if (const std::string title = fmt::format("rank {}: ", rank.value_or(0));
            rank && program.starts_with(title))
            program.erase(0, title.size());
        const trace::ProcessId process =
            builder_.add_process(++processes_, std::move(program), rank,
                                 rank ? std::optional<int>(all_.rank_locations.size()) : std::nullopt);
        for (const OTF2_LocationRef id : locations) {
            location_ = id;
            track_ = builder_.add_track(process, ++threads_, all_.text(all_.locations[id].name));
            latest_poll_.reset();
            if (!read_events(id, states[id], [&](OTF2_EvtReader* source) {
                    OTF2_Reader_RegisterEvtCallbacks(reader_, source, callbacks_.get(), this);
                }))
                note(fmt::format("/{}.evt", id), states[id]);
            builder_.rest(track_);
        }
    }

    void enter(uint64_t time, OTF2_AttributeList* attributes, OTF2_RegionRef region) {
        const trace::NameId name = region_name(region);
        std::vector<trace::Argument> arguments = all_.arguments_of(attributes);
        const auto event = mpi_ ? mpi_->take(location_, position_) : std::nullopt;
        if (event && trace::find_argument(arguments, "collective") == nullptr)
            arguments.insert(arguments.end(), event->arguments.begin(), event->arguments.end());
        if (latest_poll_ && foreign_polls_.contains(name) &&
            static_cast<double>(time - *latest_poll_) >
                kLeastWorkSeconds * static_cast<double>(all_.ticks_per_second))
            arguments.push_back({"after_work", uint64_t{1}});
        builder_.enter(track_, name, time, arguments);
    }
    void leave(uint64_t time, OTF2_AttributeList* attributes, OTF2_RegionRef region) {
        const trace::NameId name = region_name(region);
        if (foreign_polls_.contains(name)) latest_poll_ = time;
        builder_.exit(track_, name, time, TraceBuilder::EarlyExit::kOverlaps, all_.arguments_of(attributes));
    }

    void add_mpi_instant(uint64_t time, OTF2_AttributeList*) {
        const auto event = mpi_ ? mpi_->take(location_, position_) : std::nullopt;
        if (!event || event->meaning == Meaning::kNone) return;
        const bool is_message = event->meaning == Meaning::kMessage;
        builder_.enter(track_,
                       instant_name({.kind = trace::Kind::kMpi,
                                     .text = is_message                           ? "message"
                                             : event->meaning == Meaning::kPosted ? "posted"
                                                                                  : "awaited",
                                     .role = is_message ? trace::Role::kFlow : trace::Role::kInstant,
                                     .group = "mpi",
                                     .meaning = event->meaning}),
                       time, event->arguments);
    }

    void switch_recording(uint64_t time, OTF2_AttributeList*, OTF2_MeasurementMode mode) {
        const bool is_off = mode == OTF2_MEASUREMENT_OFF;
        builder_.enter(track_,
                       instant_name({.kind = trace::Kind::kLuge,
                                     .text = is_off ? "luge: paused" : "luge: resumed",
                                     .role = trace::Role::kInstant,
                                     .meaning = is_off ? Meaning::kPause : Meaning::kResume}),
                       time);
    }

    trace::NameId instant_name(trace::Name name) {
        auto [known, is_new] = instants_.try_emplace(name.meaning);
        return is_new ? known->second = builder_.add_name(std::move(name)) : known->second;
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
        trace::Name name{.kind = all_.is_mpi(id) ? trace::Kind::kMpi : kind_of(region.paradigm),
                         .text = all_.name(region.name, id),
                         .symbol = all_.text(region.symbol),
                         .file = all_.text(region.file),
                         .line = region.line};
        if (name.symbol == name.text) name.symbol.clear();
        std::string description = all_.text(region.description);
        take_meaning_suffix(description, name);
        apply_name_label(description, name);
        const bool is_foreign = name.kind == trace::Kind::kMpi && name.meaning == Meaning::kNone;
        if (is_foreign) name.meaning = meaning_of_mpi_function(name.text);
        const bool is_poll = name.meaning == Meaning::kJobPoll;
        known->second = builder_.add_name(std::move(name));
        if (is_foreign && is_poll) foreign_polls_.insert(known->second);
        return known->second;
    }

    const SealedReader& archive_;
    OTF2_Reader* reader_;
    TraceBuilder& builder_;
    Handle<OTF2_EvtReaderCallbacks, OTF2_EvtReaderCallbacks_Delete> callbacks_{OTF2_EvtReaderCallbacks_New()};
    Otf2Definitions all_;
    std::unordered_map<OTF2_RegionRef, trace::NameId> regions_;
    std::unordered_map<OTF2_MetricMemberRef, trace::NameId> counters_;
    std::map<Meaning, trace::NameId> instants_;
    std::set<trace::NameId> foreign_polls_;
    int processes_ = 0;
    int threads_ = 0;
    // Of what is being read.
    std::unique_ptr<Otf2MpiRecords> mpi_;
    OTF2_LocationRef location_ = 0;
    trace::TrackId track_ = 0;
    uint64_t position_ = 0;
    std::optional<uint64_t> latest_poll_;  // when it ended
};

}  // namespace

void read_otf2(const std::filesystem::path& anchor, const std::filesystem::path& scratch,
               TraceBuilder& builder) {
    const SealedReader archive(anchor, scratch);
    Importer(archive, builder).read();
}

}  // namespace luge::formats
