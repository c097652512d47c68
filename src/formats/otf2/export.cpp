// OTF2. A lane is a location, an instant is a region that takes no time, and arguments are attributes.
#include <map>
#include <unordered_map>

#include "formats/archive_sink.h"
#include "formats/name_label.h"
#include "formats/otf2/archive.h"
#include "formats/otf2/messages.h"
#include "formats/otf2/roles.h"
#include "formats/values.h"
#include "support/overloaded.h"
#include "trace/device.h"

namespace luge::formats {
namespace {

using trace::Nanos;

constexpr uint64_t kTicksPerSecond = 1'000'000'000;
constexpr uint32_t kUndefined = OTF2_UNDEFINED_UINT32;
// Beyond this many bytes, the strings that were defined are forgotten and may be defined twice.
constexpr size_t kRememberedStringBytes = 1 << 20;
constexpr size_t kStringOverhead = 64;

OTF2_Paradigm paradigm_of(const trace::Name& name) {
    switch (name.kind) {
        case trace::Kind::kFunction:
        case trace::Kind::kLibrary:
            return OTF2_PARADIGM_COMPILER;
        case trace::Kind::kMpi:
            return OTF2_PARADIGM_MPI;
        case trace::Kind::kOpenmp:
            return OTF2_PARADIGM_OPENMP;
        case trace::Kind::kGpu:
            return name.group == trace::kOpenClGroup ? OTF2_PARADIGM_OPENCL
                   : name.group == trace::kCudaGroup ? OTF2_PARADIGM_CUDA
                   : name.group == trace::kHipGroup  ? OTF2_PARADIGM_HIP
                                                     : OTF2_PARADIGM_USER;
        case trace::Kind::kLuge:
            return OTF2_PARADIGM_MEASUREMENT_SYSTEM;
        default:
            return OTF2_PARADIGM_USER;
    }
}

// Each definition is written when it is first needed, with ids that count up from 0.
class Otf2Sink : public ArchiveSink {
public:
    Otf2Sink(const trace::Trace& trace, const Otf2Archive& archive)
        : ArchiveSink(trace),
          archive_(archive),
          definitions_(archive.definitions()),
          id_of_name_(trace.names.size(), kUndefined),
          metric_of_name_(trace.names.size(), kUndefined) {
        const int64_t realtime = trace.files[0].recording.realtime_start - trace.files[0].start;
        archive_.check(OTF2_GlobalDefWriter_WriteClockProperties(
            definitions_, kTicksPerSecond, 0, trace.end, realtime > 0 ? realtime : OTF2_UNDEFINED_TIMESTAMP));
        empty_ = string("");
        add_node(0, "machine", "machine", kUndefined);
    }

    void add_process(const trace::ProcessInfo& process, int64_t pid) override {
        auto [host, is_new] =
            hosts_.try_emplace(trace_.files[process.file].recording.host, hosts_.size() + 1);
        if (is_new) add_node(host->second, host->first, "node", 0);
        const uint32_t group = groups_.try_emplace(process.id, groups_.size()).first->second;
        archive_.check(OTF2_GlobalDefWriter_WriteLocationGroup(
            definitions_, group, string(fmt::format("{} {}", process.title(), pid)),
            OTF2_LOCATION_GROUP_TYPE_PROCESS, host->second, kUndefined));
    }

    void add_lane(const TimelineLane& lane) override {
        locations_.push_back(
            {archive_.open_location(lane.id), string(title_of(lane)), groups_[lane.process->id],
             lane.is_queue ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM : OTF2_LOCATION_TYPE_CPU_THREAD});
        communicators_.add_location(lane.id, *lane.process);
    }

    void begin(const TimelineLane& lane, Nanos time, const analysis::Call& call) override {
        if (id_of_name_[call.name] == kUndefined) define_region(call);
        messages_.before_begin(point_of(lane, time), trace_.names[call.name], call);
        archive_.check(OTF2_EvtWriter_Enter(locations_[lane.id].writer, attributes(shown_arguments(call)),
                                            time, id_of_name_[call.name]));
        messages_.after_begin(point_of(lane, time), trace_.names[call.name], call);
    }

    void end(const TimelineLane& lane, Nanos time, const Slice& slice) override {
        messages_.before_end(point_of(lane, time), trace_.names[slice.name]);
        archive_.check(OTF2_EvtWriter_Leave(locations_[lane.id].writer, attributes(slice.annotations), time,
                                            id_of_name_[slice.name]));
        messages_.after_end(point_of(lane, time), trace_.names[slice.name]);
    }

    void instant(const TimelineLane& lane, Nanos time, const analysis::Call& call) override {
        if (!messages_.write(point_of(lane, time), trace_.names[call.name], call.arguments))
            ArchiveSink::instant(lane, time, call);
    }

    void finish() {
        // Readers refuse an archive without locations.
        const trace::ProcessInfo nobody;
        if (locations_.empty()) {
            add_process(nobody, 0);
            add_lane({.process = &nobody});
        }
        // The group of MPI's locations has a member for each rank, even for one that is not in the trace.
        for (const int rank : communicators_.ranks_without_location()) {
            const trace::ProcessInfo absent{{.id = UINT32_MAX - rank, .rank = rank}};
            add_process(absent, 0);
            add_lane({.id = static_cast<uint32_t>(locations_.size()), .process = &absent});
        }
        for (size_t id = 0; id < locations_.size(); id++) {
            archive_.check(
                OTF2_GlobalDefWriter_WriteLocation(definitions_, id, locations_[id].name, locations_[id].type,
                                                   archive_.close_location(id), locations_[id].group));
        }
        communicators_.define([this](const std::string& text) { return string(text); });
    }

private:
    struct Location {
        OTF2_EvtWriter* writer;
        OTF2_StringRef name;
        OTF2_LocationGroupRef group;
        OTF2_LocationType_enum type;
    };

    Otf2Messages::Point point_of(const TimelineLane& lane, Nanos time) const {
        return {lane.id, locations_[lane.id].writer, *lane.process, time};
    }

    void counter(const TimelineLane& lane, Nanos time, trace::NameId name, double value) override {
        if (metric_of_name_[name] == kUndefined) define_metric(name);
        const OTF2_Type type = OTF2_TYPE_DOUBLE;
        const OTF2_MetricValue metric{.floating_point = value};
        archive_.check(OTF2_EvtWriter_Metric(locations_[lane.id].writer, nullptr, time, metric_of_name_[name],
                                             1, &type, &metric));
    }

    OTF2_StringRef string(const std::string& bytes) {
        if (const auto known = strings_.find(bytes); known != strings_.end()) return known->second;
        if (string_bytes_ > kRememberedStringBytes) {
            strings_.clear();
            string_bytes_ = 0;
        }
        string_bytes_ += bytes.size() + kStringOverhead;
        // Escapes may make it four times as long.
        std::string text = nul_free_text(bytes);
        if (text.size() > Otf2Archive::kLongestText)
            text = nul_free_text(bytes.substr(0, Otf2Archive::kLongestText / 4));
        archive_.check(OTF2_GlobalDefWriter_WriteString(definitions_, next_string_, text.c_str()));
        return strings_[bytes] = next_string_++;
    }

    void add_node(uint32_t id, const std::string& name, const std::string& sort, uint32_t parent) {
        archive_.check(
            OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions_, id, string(name), string(sort), parent));
    }

    void define_region(const analysis::Call& call) {
        const trace::NameId id = call.name;
        const trace::Name& name = trace_.names[id];
        const bool has_peer =
            name.kind == trace::Kind::kMpi &&
            trace::find_argument(trace::read_arguments(call.arguments), trace::kPeerKey) != nullptr;
        const OTF2_RegionRole role = region_role(name, has_peer);
        id_of_name_[id] = next_region_++;
        archive_.check(OTF2_GlobalDefWriter_WriteRegion(definitions_, id_of_name_[id], string(name.text),
                                                        string(name.symbol.empty() ? name.text : name.symbol),
                                                        string(name_label(trace_, id) + meaning_suffix(name)),
                                                        role, paradigm_of(name), OTF2_REGION_FLAG_NONE,
                                                        string(name.file), name.line, name.line));
    }

    void define_metric(trace::NameId name) {
        const uint32_t id = metric_of_name_[name] = next_metric_++;
        archive_.check(OTF2_GlobalDefWriter_WriteMetricMember(
            definitions_, id, string(trace_.names[name].text), empty_, OTF2_METRIC_TYPE_USER,
            OTF2_METRIC_ABSOLUTE_NEXT, OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, empty_));
        archive_.check(OTF2_GlobalDefWriter_WriteMetricClass(
            definitions_, id, 1, &id, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU));
    }

    void add_attribute(const std::string& name, OTF2_Type type, OTF2_AttributeValue value) {
        auto [key, is_new] = keys_.try_emplace({name, type}, keys_.size());
        if (is_new)
            archive_.check(
                OTF2_GlobalDefWriter_WriteAttribute(definitions_, key->second, string(name), empty_, type));
        if (!OTF2_AttributeList_TestAttributeByID(attributes_.get(), key->second))
            archive_.check(OTF2_AttributeList_AddAttribute(attributes_.get(), key->second, type, value));
    }

    // Writing an event empties the list.
    OTF2_AttributeList* attributes(std::span<const trace::Argument> arguments) {
        constexpr size_t kMostAttributes = 1024;
        if (arguments.empty()) return nullptr;
        for (const trace::Argument& argument : arguments.first(std::min(arguments.size(), kMostAttributes))) {
            const std::string& key = argument.key;
            std::visit(
                Overloaded{[&](int64_t value) { add_attribute(key, OTF2_TYPE_INT64, {.int64 = value}); },
                           [&](uint64_t value) { add_attribute(key, OTF2_TYPE_UINT64, {.uint64 = value}); },
                           [&](double value) { add_attribute(key, OTF2_TYPE_DOUBLE, {.float64 = value}); },
                           [&](const std::string& text) {
                               add_attribute(key, OTF2_TYPE_STRING, {.stringRef = string(text)});
                           }},
                plain_value(argument));
        }
        return attributes_.get();
    }

    const Otf2Archive& archive_;
    OTF2_GlobalDefWriter* definitions_;
    std::vector<uint32_t> id_of_name_;  // its region
    std::vector<OTF2_MetricRef> metric_of_name_;
    std::vector<Location> locations_;
    Otf2Communicators communicators_{trace_, archive_};
    Otf2Messages messages_{archive_, communicators_,
                           [this](auto arguments) { return attributes(arguments); }};
    std::map<std::string, OTF2_SystemTreeNodeRef> hosts_;
    std::map<trace::ProcessId, OTF2_LocationGroupRef> groups_;
    std::map<std::pair<std::string, OTF2_Type>, OTF2_AttributeRef> keys_;
    std::unordered_map<std::string, OTF2_StringRef> strings_;
    size_t string_bytes_ = 0;
    OTF2_StringRef empty_ = 0;
    OTF2_StringRef next_string_ = 0;
    OTF2_RegionRef next_region_ = 0;
    OTF2_MetricRef next_metric_ = 0;
    Handle<OTF2_AttributeList, OTF2_AttributeList_Delete> attributes_{OTF2_AttributeList_New()};
};

}  // namespace

Exported write_otf2(const analysis::Selection& selection, const ExportOptions& options,
                    const std::string& path) {
    Otf2Archive archive(path);
    return write_archive<Otf2Sink>(selection, options, archive);
}

}  // namespace luge::formats
