// OTF 1. A lane is a process, an instant is a function that takes no time, and arguments are key-value pairs.
#include <bit>
#include <map>

#include "formats/archive_sink.h"
#include "formats/name_label.h"
#include "formats/otf/archive.h"
#include "formats/values.h"
#include "support/overloaded.h"

namespace luge::formats {
namespace {

using trace::Nanos;

constexpr uint64_t kTicksPerSecond = 1'000'000'000;
constexpr uint32_t kGlobal = 0;  // the stream of definitions

std::string quoteless(std::string_view bytes) {
    std::string text;
    for (char letter : otf_text(bytes)) text.append(letter == '"' ? "\\x22" : std::string_view(&letter, 1));
    return text;
}

// The ids of OTF start at 1.
class OtfSink : public ArchiveSink {
public:
    OtfSink(const trace::Trace& trace, const OtfArchive& archive)
        : ArchiveSink(trace),
          archive_(archive),
          writer_(archive.writer()),
          defined_(trace.names.size()),
          first_lanes_(trace.processes.size()) {
        archive_.check(OTF_Writer_writeDefCreator(writer_, kGlobal, "Luge"));
        archive_.check(OTF_Writer_writeDefTimeRange(writer_, kGlobal, 0, trace.end, nullptr));
    }

    void add_process(const trace::ProcessInfo&, int64_t) override {}

    void add_lane(const TimelineLane& lane) override {
        uint32_t& parent = first_lanes_[lane.process->id];
        // Readers tell processes apart by their names.
        std::string name = fmt::format("{} {}: {}", lane.process->title(), lane.pid, title_of(lane));
        if (const size_t earlier = lanes_by_name_[name]++; earlier > 0)
            name += fmt::format(" ({})", earlier + 1);
        archive_.add_process(lane.id + 1, quoteless(name), parent);
        if (parent == 0) parent = lane.id + 1;
        lane_ends_.push_back(0);
    }

    // Writes the end of each process. Without those records, ViTE's timeline stops at the last entry.
    void finish() {
        for (size_t lane = 0; lane < lane_ends_.size(); lane++)
            archive_.check(OTF_Writer_writeEndProcess(writer_, lane_ends_[lane], lane + 1));
    }

    void begin(const TimelineLane& lane, Nanos time, const analysis::Call& call) override {
        if (!defined_[call.name]) define_function(call.name);
        const std::vector<trace::Argument> arguments = shown_arguments(call);
        archive_.check(
            OTF_Writer_writeEnterKV(writer_, time, call.name + 1, lane.id + 1, 0, pairs(arguments)));
        add_comment(lane, time, call.name, arguments);
    }

    void end(const TimelineLane& lane, Nanos time, const Slice& slice) override {
        add_comment(lane, time, slice.name, slice.annotations);
        lane_ends_[lane.id] = time;
        archive_.check(
            OTF_Writer_writeLeaveKV(writer_, time, slice.name + 1, lane.id + 1, 0, pairs(slice.annotations)));
    }

private:
    void counter(const TimelineLane& lane, Nanos time, trace::NameId name, double value) override {
        if (!defined_[name]) define_counter(name);
        lane_ends_[lane.id] = time;
        archive_.check(
            OTF_Writer_writeCounter(writer_, time, lane.id + 1, name + 1, std::bit_cast<uint64_t>(value)));
    }

    // Repeats the arguments as a comment, since readers show pairs by their keys' numbers and text in
    // hexadecimal, if at all.
    void add_comment(const TimelineLane& lane, Nanos time, trace::NameId name,
                     std::span<const trace::Argument> arguments) {
        if (arguments.empty()) return;
        std::string text = fmt::format("{}:", trace_.names[name].text);
        for (const trace::Argument& argument : arguments)
            text += fmt::format(" {}={}", argument.key, trace::value_text(argument));
        archive_.check(OTF_Writer_writeEventComment(writer_, time, lane.id + 1, quoteless(text).c_str()));
    }

    void define_function(trace::NameId id) {
        defined_[id] = true;
        const trace::Name& name = trace_.names[id];
        auto [group, is_new] = groups_.try_emplace(name_label(trace_, id), groups_.size() + 1);
        if (is_new) {
            archive_.check(OTF_Writer_writeDefFunctionGroup(writer_, kGlobal, group->second,
                                                            quoteless(group->first).c_str()));
        }
        archive_.check(OTF_Writer_writeDefFunction(
            writer_, kGlobal, id + 1, name.text.empty() ? "(unnamed)" : quoteless(name.text).c_str(),
            group->second, 0));
    }

    void define_counter(trace::NameId id) {
        constexpr uint32_t kProperties =
            OTF_COUNTER_TYPE_ABS | OTF_COUNTER_SCOPE_NEXT | OTF_COUNTER_VARTYPE_DOUBLE;
        defined_[id] = true;
        archive_.check(OTF_Writer_writeDefCounter(
            writer_, kGlobal, id + 1, quoteless(trace_.names[id].text).c_str(), kProperties, 0, ""));
    }

    uint32_t key_for(const std::string& name, OTF_Type type) {
        auto [key, is_new] = keys_.try_emplace({name, type}, keys_.size() + 1);
        if (is_new) {
            archive_.check(OTF_Writer_writeDefKeyValue(writer_, kGlobal, key->second, type,
                                                       quoteless(name).c_str(), ""));
        }
        return key->second;
    }

    OTF_KeyValueList* pairs(std::span<const trace::Argument> arguments) {
        if (arguments.empty()) return nullptr;
        OTF_KeyValueList* list = pairs_.get();
        OTF_KeyValueList_reset(list);
        for (const trace::Argument& argument : arguments) {
            auto add = [&](auto append, OTF_Type type, auto... value) {
                const uint32_t key = key_for(argument.key, type);
                if (OTF_KeyValueList_hasKey(list, key) != 0) append(list, key, value...);  // 0 means it has
            };
            PlainValue plain = plain_value(argument);
            std::visit(
                Overloaded{[&](int64_t value) { add(OTF_KeyValueList_appendInt64, OTF_INT64, value); },
                           [&](uint64_t value) { add(OTF_KeyValueList_appendUint64, OTF_UINT64, value); },
                           [&](double value) { add(OTF_KeyValueList_appendDouble, OTF_DOUBLE, value); },
                           // Text is an array that ends in a zero.
                           [&](std::string& text) {
                               add(OTF_KeyValueList_appendByteArray, OTF_BYTE_ARRAY,
                                   reinterpret_cast<uint8_t*>(text.data()), text.size() + 1);
                           }},
                plain);
        }
        return list;
    }

    const OtfArchive& archive_;
    OTF_Writer* writer_;
    std::vector<bool> defined_;
    std::vector<uint32_t> first_lanes_;  // by process; the parent of its other lanes
    std::map<std::string, size_t> lanes_by_name_;
    std::vector<Nanos> lane_ends_;
    std::map<std::string, uint32_t> groups_;
    std::map<std::pair<std::string, OTF_Type>, uint32_t> keys_;
    Handle<OTF_KeyValueList, OTF_KeyValueList_close> pairs_{OTF_KeyValueList_new()};
};

}  // namespace

Exported write_otf(const analysis::Selection& selection, const ExportOptions& options,
                   const std::string& path) {
    OtfArchive archive(path, kTicksPerSecond);
    return write_archive<OtfSink>(selection, options, archive);
}

}  // namespace luge::formats
