// Perfetto's protobuf trace: track events on one sequence, with interned names and times as deltas.
#include <protozero/pbf_writer.hpp>

#include <array>
#include <cstring>
#include <map>

#include "analysis/event_values.h"
#include "analysis/wake_ups.h"
#include "formats/perfetto/packet_stream.h"
#include "formats/timeline.h"
#include "formats/values.h"
#include "support/overloaded.h"

namespace luge::formats {
namespace {

using Message = protozero::pbf_writer;
using trace::Nanos;

// Field numbers and values from Perfetto's schema.
namespace packet {
constexpr uint32_t kClockSnapshot = 6, kTimestamp = 8, kSequenceId = 10, kTrackEvent = 11, kInternedData = 12,
                   kSequenceFlags = 13, kClockId = 58, kDefaults = 59, kTrackDescriptor = 60;
constexpr uint32_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet
namespace snapshot {
constexpr uint32_t kClocks = 1, kPrimaryClock = 2;
constexpr uint32_t kClockId = 1, kClockTimestamp = 2, kClockIsIncremental = 3;
constexpr uint32_t kMonotonic = 3, kBootTime = 6, kDeltas = 64;
}  // namespace snapshot
namespace track {
constexpr uint32_t kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParentUuid = 5, kCounter = 8;
constexpr uint32_t kPid = 1, kCommandLine = 2, kProcessName = 6, kTid = 2, kThreadName = 5;
}  // namespace track
namespace event {
constexpr uint32_t kCategoryId = 3, kAnnotation = 4, kType = 9, kNameId = 10, kTrackUuid = 11, kName = 23,
                   kCounterValue = 44, kFlowId = 47, kEndingFlowId = 48;
constexpr uint32_t kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4;
}  // namespace event
namespace annotation {
constexpr uint32_t kUnsigned = 3, kSigned = 4, kReal = 5, kText = 6, kName = 10;
}  // namespace annotation
namespace interned {
constexpr uint32_t kCategories = 1, kNames = 2, kId = 1, kText = 2;
}  // namespace interned

// Two fields of an event, encoded once for all the events that have them.
class FieldPair {
public:
    FieldPair() = default;
    FieldPair(uint32_t first_field, uint64_t first, uint32_t second_field, uint64_t second) {
        std::string bytes;
        Message fields(bytes);
        fields.add_uint64(first_field, first);
        fields.add_uint64(second_field, second);
        size_ = bytes.copy(bytes_.data(), bytes_.size());
    }

    bool empty() const { return size_ == 0; }
    // Returns the end of the fields. It always copies 16 bytes, for speed, so it writes past that end.
    char* copy_to(char* out) const {
        const size_t size = size_;
        std::memcpy(out, bytes_.data(), bytes_.size());
        return out + size;
    }

private:
    std::array<char, 16> bytes_{};
    size_t size_ = 0;
};

class PerfettoSink final : public TimelineSink {
public:
    PerfettoSink(const trace::Trace& trace, Output& output)
        : trace_(trace), packets_(output), category_of_name_(trace.names.size()), names_(trace.names.size()) {
        add_packet([](Message& body) { add_clocks(body, snapshot::kBootTime); });
        add_packet([](Message& body) {
            body.add_uint32(packet::kSequenceFlags, packet::kStateCleared);
            Message(body, packet::kDefaults).add_uint32(packet::kClockId, snapshot::kDeltas);
            add_clocks(body, snapshot::kDeltas);
        });
    }

    void add_process(const trace::ProcessInfo& process, int64_t pid) override {
        add_packet([&](Message& body) {
            Message descriptor(body, packet::kTrackDescriptor);
            descriptor.add_uint64(track::kUuid, uuid_of(process));
            Message details(descriptor, track::kProcess);
            details.add_int64(track::kPid, pid);
            details.add_string(track::kProcessName, nul_free_text(process.title()));
            for (const std::string& word : process.command)
                details.add_string(track::kCommandLine, nul_free_text(word));
        });
    }

    void add_lane(const TimelineLane& lane) override {
        begins_.emplace_back(event::kType, event::kBegin, event::kTrackUuid, lane_uuid(lane.id));
        ends_.emplace_back(event::kType, event::kEnd, event::kTrackUuid, lane_uuid(lane.id));
        add_packet([&](Message& body) {
            Message descriptor(body, packet::kTrackDescriptor);
            descriptor.add_uint64(track::kUuid, lane_uuid(lane.id));
            if (lane.is_thread) {
                Message details(descriptor, track::kThread);
                details.add_int64(track::kPid, lane.pid);
                details.add_int64(track::kTid, lane.tid);
                if (!lane.name.empty()) details.add_string(track::kThreadName, nul_free_text(title_of(lane)));
            } else {
                descriptor.add_uint64(track::kParentUuid,
                                      lane.beside ? lane_uuid(*lane.beside) : uuid_of(*lane.process));
                descriptor.add_string(track::kName, nul_free_text(lane.name));
            }
        });
    }

    void begin(const TimelineLane& lane, Nanos time, const analysis::Call& call) override {
        if (!names_[call.name].empty() && call.arguments.empty() && !call.inherited &&
            call.outcome == trace::Outcome::kReturned)
            add_plain_event(time, begins_[lane.id], names_[call.name]);
        else
            add_named_event(event::kBegin, lane, time, call);
    }

    void end(const TimelineLane& lane, Nanos time, const Slice& slice) override {
        if (wake_ups_.has_waits()) [[unlikely]]
            end_wait(lane, time, slice);
        if (slice.annotations.empty())
            add_plain_event(time, ends_[lane.id]);
        else
            add_annotated_end(lane, time, slice);
    }

    void instant(const TimelineLane& lane, Nanos time, const analysis::Call& call) override {
        if (trace_.names[call.name].role != trace::Role::kCounter)
            return add_named_event(event::kInstant, lane, time, call);
        const uint64_t uuid = counter_uuid(lane, call.name);
        add_packet([&](Message& body) {
            add_time(body, time);
            start_event(body, event::kCounter, uuid)
                .add_double(event::kCounterValue, analysis::counter_value(call.arguments));
        });
    }

    void finish() { packets_.flush(); }

private:
    static uint64_t lane_uuid(uint64_t lane) { return lane * 3 + 1; }
    static uint64_t uuid_of(const trace::ProcessInfo& process) { return uint64_t{process.id} * 3 + 2; }

    uint64_t counter_uuid(const TimelineLane& lane, trace::NameId name) {
        const auto added = counters_.try_emplace({lane.pid, name}, counters_.size() * 3 + 3);
        const uint64_t uuid = added.first->second;
        if (!added.second) return uuid;
        add_packet([&](Message& body) {
            Message descriptor(body, packet::kTrackDescriptor);
            descriptor.add_uint64(track::kUuid, uuid);
            descriptor.add_uint64(track::kParentUuid, uuid_of(*lane.process));
            descriptor.add_string(track::kName, nul_free_text(trace_.names[name].text));
            descriptor.add_message(track::kCounter, "", 0);
        });
        return uuid;
    }

    static Message start_event(Message& body, uint32_t type, uint64_t uuid) {
        Message details(body, packet::kTrackEvent);
        details.add_uint32(event::kType, type);
        details.add_uint64(event::kTrackUuid, uuid);
        return details;
    }

    // An arrow leads to the start of a slice, so the end of a wait needs an event of its own.
    [[gnu::noinline]] void end_wait(const TimelineLane& lane, Nanos time, const Slice& slice) {
        const std::optional<uint64_t> link = wake_ups_.end_wait(lane.id, slice.name, slice.start);
        if (!link) return;
        add_packet([&](Message& body) {
            add_time(body, time);
            Message details = start_event(body, event::kInstant, lane_uuid(lane.id));
            details.add_string(event::kName, "woken");
            details.add_fixed64(event::kEndingFlowId, *link);
        });
    }

    [[gnu::noinline]] void add_annotated_end(const TimelineLane& lane, Nanos time, const Slice& slice) {
        add_packet([&](Message& body) {
            add_time(body, time);
            Message details = start_event(body, event::kEnd, lane_uuid(lane.id));
            add_arguments(details, slice.annotations);
        });
    }

    [[gnu::noinline]] void add_named_event(uint32_t type, const TimelineLane& lane, Nanos time,
                                           const analysis::Call& call) {
        add_packet([&](Message& body) {
            add_time(body, time);
            if (category_of_name_[call.name] == 0) intern(body, call.name);
            Message details = start_event(body, type, lane_uuid(lane.id));
            details.add_uint32(event::kNameId, call.name + 1);
            details.add_uint32(event::kCategoryId, category_of_name_[call.name]);
            add_arguments(details, shown_arguments(call));
            for (uint64_t link : wake_ups_.begin(lane.id, call)) details.add_fixed64(event::kFlowId, link);
            if (trace_.names[call.name].role != trace::Role::kFlow) return;
            const analysis::FlowPoint point = analysis::flow_point(call.name, call.arguments);
            details.add_fixed64(
                point.step == analysis::FlowStep::kEnd ? event::kEndingFlowId : event::kFlowId, point.link);
        });
    }

    // Encodes a begin or end without arguments by hand. Nearly every event is one, and nested messages would
    // take most of the export's time. Neither length can reach 128, so each is one byte.
    [[gnu::flatten]] void add_plain_event(Nanos time, const auto&... fields) {
        char* next = packets_.room();
        auto add_varint = [&](uint64_t value) { next += protozero::add_varint_to_buffer(next, value); };
        auto add_number = [&](uint32_t field, uint64_t value) {
            add_varint(protozero::tag_and_type(field, protozero::pbf_wire_type::varint));
            add_varint(value);
        };
        auto start_message = [&](uint32_t field) {
            add_varint(protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited));
            return next++;
        };
        char* const packet_length = start_message(PacketStream::kPacketField);
        add_number(packet::kSequenceId, 1);
        add_time(add_number, time);
        char* const event_length = start_message(packet::kTrackEvent);
        ((next = fields.copy_to(next)), ...);
        *event_length = static_cast<char>(next - event_length - 1);
        *packet_length = static_cast<char>(next - packet_length - 1);
        packets_.add_up_to(next);
    }

    static void add_arguments(Message& details, std::span<const trace::Argument> arguments) {
        for (const trace::Argument& argument : arguments) {
            Message entry(details, event::kAnnotation);
            entry.add_string(annotation::kName, nul_free_text(argument.key));
            std::visit(
                Overloaded{[&](int64_t value) { entry.add_int64(annotation::kSigned, value); },
                           [&](uint64_t value) { entry.add_uint64(annotation::kUnsigned, value); },
                           [&](double value) { entry.add_double(annotation::kReal, value); },
                           [&](const std::string& text) { entry.add_string(annotation::kText, text); }},
                plain_value(argument));
        }
    }

    // Says that the other clock reads 0 when the monotonic one does.
    static void add_clocks(Message& body, uint32_t other) {
        Message clocks(body, packet::kClockSnapshot);
        if (other != snapshot::kDeltas) clocks.add_uint32(snapshot::kPrimaryClock, snapshot::kMonotonic);
        for (uint32_t id : {snapshot::kMonotonic, other}) {
            Message clock(clocks, snapshot::kClocks);
            clock.add_uint32(snapshot::kClockId, id);
            clock.add_uint64(snapshot::kClockTimestamp, 0);
            if (id == snapshot::kDeltas) clock.add_bool(snapshot::kClockIsIncremental, true);
        }
    }

    void add_packet(auto fill) {
        packet_.clear();
        {
            Message file(packet_);
            Message body(file, PacketStream::kPacketField);
            body.add_uint32(packet::kSequenceId, 1);
            fill(body);
        }
        packets_.add(packet_);
    }

    // A delta cannot be negative, and a slice's end is only written once its lane goes on.
    void add_time(auto add_number, Nanos time) {
        add_number(packet::kSequenceFlags, packet::kNeedsState);
        if (time >= now_) {
            add_number(packet::kTimestamp, time - std::exchange(now_, time));
        } else {
            add_number(packet::kTimestamp, time);
            add_number(packet::kClockId, snapshot::kMonotonic);
        }
    }

    void add_time(Message& body, Nanos time) {
        add_time([&](uint32_t field, uint64_t value) { body.add_uint64(field, value); }, time);
    }

    void intern(Message& body, trace::NameId name) {
        Message data(body, packet::kInternedData);
        auto add_entry = [&](uint32_t table, uint32_t id, std::string_view text) {
            Message entry(data, table);
            entry.add_uint32(interned::kId, id);
            entry.add_string(interned::kText, nul_free_text(text));
        };
        add_entry(interned::kNames, name + 1, trace_.names[name].text);
        auto [category, is_new] = categories_.try_emplace(category_of(trace_, name), categories_.size() + 1);
        if (is_new) add_entry(interned::kCategories, category->second, category->first);
        category_of_name_[name] = category->second;
        names_[name] = {event::kNameId, name + 1, event::kCategoryId, category->second};
    }

    const trace::Trace& trace_;
    analysis::WakeUps wake_ups_{trace_};
    PacketStream packets_;
    std::vector<uint32_t> category_of_name_;  // 0 until the name is interned
    std::vector<FieldPair> names_;
    std::vector<FieldPair> begins_;  // by lane, like ends_
    std::vector<FieldPair> ends_;
    std::map<std::string_view, uint32_t> categories_;
    std::map<std::pair<int64_t, trace::NameId>, uint64_t> counters_;  // by pid and name
    Nanos now_ = 0;
    std::string packet_;
};

}  // namespace

Exported write_perfetto(const analysis::Selection& selection, const ExportOptions& options, Output& output) {
    PerfettoSink sink(selection.trace(), output);
    Exported exported = write_timeline(selection, options, sink, kViewerLevels);
    sink.finish();
    return exported;
}

}  // namespace luge::formats
