// Perfetto's protobuf trace: track events on one sequence, with interned names and times as deltas, in
// packets that other cores compress while this one encodes.
#include <zlib.h>
#include <protozero/pbf_writer.hpp>

#include <deque>
#include <future>
#include <map>

#include "formats/timeline.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace luge::formats {
namespace {

using Message = protozero::pbf_writer;
using trace::Nanos;

// Field numbers and values from Perfetto's schema.
constexpr uint32_t kTracePacket = 1;
namespace packet {
constexpr uint32_t kClockSnapshot = 6, kTimestamp = 8, kSequenceId = 10, kTrackEvent = 11, kInternedData = 12,
                   kSequenceFlags = 13, kCompressedPackets = 50, kClockId = 58, kDefaults = 59,
                   kTrackDescriptor = 60;
constexpr uint32_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet
namespace snapshot {
constexpr uint32_t kClocks = 1, kPrimaryClock = 2;
constexpr uint32_t kClockId = 1, kClockTimestamp = 2, kClockIsIncremental = 3;
constexpr uint32_t kMonotonic = 3, kBootTime = 6, kDeltas = 64;
}  // namespace snapshot
namespace track {
constexpr uint32_t kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParentUuid = 5;
constexpr uint32_t kPid = 1, kCommandLine = 2, kProcessName = 6, kTid = 2, kThreadName = 5;
}  // namespace track
namespace event {
constexpr uint32_t kCategoryId = 3, kAnnotation = 4, kType = 9, kNameId = 10, kTrackUuid = 11;
constexpr uint32_t kBegin = 1, kEnd = 2;
constexpr uint32_t kAnnotationText = 6, kAnnotationName = 10;
}  // namespace event
namespace interned {
constexpr uint32_t kCategories = 1, kNames = 2, kId = 1, kText = 2;
}  // namespace interned

// Perfetto takes compressed packets of up to 512 KB.
constexpr size_t kBatchBytes = 400 << 10;

std::string compressed_packet(const std::string& packets) {
    uLongf size = compressBound(packets.size());
    std::string deflated(size, '\0');
    if (compress2(reinterpret_cast<Bytef*>(deflated.data()), &size,
                  reinterpret_cast<const Bytef*>(packets.data()), packets.size(), Z_BEST_SPEED) != Z_OK) {
        throw std::bad_alloc();
    }
    std::string bytes;
    Message file(bytes);
    Message(file, kTracePacket).add_bytes(packet::kCompressedPackets, deflated.data(), size);
    return bytes;
}

class PerfettoSink : public TimelineSink {
public:
    PerfettoSink(const trace::Trace& trace, Output& output)
        : trace_(trace), output_(output), category_of_name_(trace.names.size()) {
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
            details.add_string(track::kProcessName, valid_utf8(process.program()));
            for (const std::string& word : process.command)
                details.add_string(track::kCommandLine, valid_utf8(word));
        });
    }

    void add_lane(const TimelineLane& lane) override {
        add_packet([&](Message& body) {
            Message descriptor(body, packet::kTrackDescriptor);
            descriptor.add_uint64(track::kUuid, uuid_of(lane));
            if (lane.is_thread) {
                Message details(descriptor, track::kThread);
                details.add_int64(track::kPid, lane.pid);
                details.add_int64(track::kTid, lane.tid);
                if (!lane.name.empty()) details.add_string(track::kThreadName, valid_utf8(lane.name));
            } else {
                descriptor.add_uint64(track::kParentUuid, uuid_of(*lane.process));
                descriptor.add_string(track::kName, valid_utf8(lane.name));
            }
        });
    }

    void begin(const TimelineLane& lane, Nanos time, const analysis::Call& call) override {
        add_packet([&](Message& body) {
            add_time(body, time);
            if (category_of_name_[call.name] == 0) intern(body, call.name);
            Message slice(body, packet::kTrackEvent);
            slice.add_uint32(event::kType, event::kBegin);
            slice.add_uint64(event::kTrackUuid, uuid_of(lane));
            slice.add_uint32(event::kNameId, call.name + 1);
            slice.add_uint32(event::kCategoryId, category_of_name_[call.name]);
            if (call.outcome == trace::Outcome::kReturned) return;
            Message annotation(slice, event::kAnnotation);
            annotation.add_string(event::kAnnotationName, "ending");
            annotation.add_string(event::kAnnotationText, std::string(trace::outcome_name(call.outcome)));
        });
    }

    void end(const TimelineLane& lane, Nanos time, const Slice&) override {
        add_packet([&](Message& body) {
            add_time(body, time);
            Message slice(body, packet::kTrackEvent);
            slice.add_uint32(event::kType, event::kEnd);
            slice.add_uint64(event::kTrackUuid, uuid_of(lane));
        });
    }

    void finish() { end_batch(0); }

private:
    static uint64_t uuid_of(const TimelineLane& lane) { return uint64_t{lane.id} * 2 + 1; }
    static uint64_t uuid_of(const trace::ProcessInfo& process) { return uint64_t{process.id} * 2 + 2; }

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
        {
            Message file(batch_);
            Message body(file, kTracePacket);
            body.add_uint32(packet::kSequenceId, 1);
            fill(body);
        }
        if (batch_.size() >= kBatchBytes) end_batch(usable_cores());
    }

    // A delta cannot be negative, and a slice's end is only written once its lane goes on.
    void add_time(Message& body, Nanos time) {
        body.add_uint32(packet::kSequenceFlags, packet::kNeedsState);
        if (time >= now_) {
            body.add_int64(packet::kTimestamp, time - std::exchange(now_, time));
        } else {
            body.add_int64(packet::kTimestamp, time);
            body.add_uint32(packet::kClockId, snapshot::kMonotonic);
        }
    }

    void intern(Message& body, trace::NameId name) {
        Message data(body, packet::kInternedData);
        auto add_entry = [&](uint32_t table, uint32_t id, std::string_view text) {
            Message entry(data, table);
            entry.add_uint32(interned::kId, id);
            entry.add_string(interned::kText, valid_utf8(text));
        };
        add_entry(interned::kNames, name + 1, trace_.names[name].text);
        auto [category, is_new] = categories_.try_emplace(category_of(trace_, name), categories_.size() + 1);
        if (is_new) add_entry(interned::kCategories, category->second, category->first);
        category_of_name_[name] = category->second;
    }

    void end_batch(size_t most_in_flight) {
        if (!batch_.empty())
            in_flight_.push_back(
                std::async(std::launch::async, compressed_packet, std::exchange(batch_, {})));
        for (; in_flight_.size() > most_in_flight; in_flight_.pop_front())
            output_.write(in_flight_.front().get());
    }

    const trace::Trace& trace_;
    Output& output_;
    std::vector<uint32_t> category_of_name_;  // 0 until the name is interned
    std::map<std::string_view, uint32_t> categories_;
    Nanos now_ = 0;
    std::string batch_;
    std::deque<std::future<std::string>> in_flight_;
};

}  // namespace

Exported write_perfetto(const analysis::Selection& selection, const ExportOptions& options, Output& output) {
    PerfettoSink sink(selection.trace(), output);
    Exported exported = write_timeline(selection, options, sink);
    sink.finish();
    return exported;
}

}  // namespace luge::formats
