#include "recorder/drain/thread_drain.h"

#include <linux/futex.h>

#include "recorder/drain/probe_records.h"

namespace luge::recorder {
namespace {

using channel::Probe;
using channel::Record;
using trace::Nanos;

// The bytes of the message that `first` begins, if it is one and the run has all of it.
std::optional<std::string_view> message_bytes(std::span<const Record> run, Record first) {
    const uint32_t size = channel::message_size(first.payload());
    if (first.kind() != channel::kMessage || first.stack() != 0 ||
        channel::message_records(size) > run.size())
        return std::nullopt;
    return std::string_view(reinterpret_cast<const char*>(run.data() + 1), size);
}

}  // namespace

size_t ThreadDrain::poll() {
    if (!ended_by_ && ring_.header().thread.owner.load() == FUTEX_OWNER_DIED)
        ended_by_ = thread_.track.context().now;
    if (!ring_.poll()) thread_.track.report_damage();
    return ring_.backlog();
}

void ThreadDrain::drain(CallMeter* meter) {
    ThreadTrack& track = thread_.track;
    if (meter != nullptr) meter->set_track(track.description().id);
    if (track.has_started()) track.builder().set_meter(meter);
    while (!waiting_since_) {
        const std::span<const Record> run = ring_.next_run();
        if (run.empty()) break;
        size_t done = 0;
        for (size_t read = 1; read > 0 && done < run.size(); done += read) {
            const std::span<const Record> rest = run.subspan(done);
            const Record first = rest.front();
            if (first.kind() == channel::kMessage) {
                read = read_message(rest, first);
            } else {
                read = !track.has_started()                 ? 0
                       : first.kind() == channel::kLabelUse ? thread_.labels.read_uses(rest)
                                                            : read_probe_records(rest, thread_);
                if (read == 0) read = read_other(first);
            }
            if (read > 0) label_delay_ = 0;
        }
        if (done > 0) ring_.consume(done);
    }
    if (!track.has_started()) return;
    track.builder().set_meter(nullptr);
    thread_.labels.report_crossings();
}

size_t ThreadDrain::read_message(std::span<const Record> run, Record first) {
    constexpr size_t kRecordsInACacheLine = 4;
    const std::optional<std::string_view> bytes = message_bytes(run, first);
    if (!bytes) {
        thread_.track.report_damage();
        return 1;
    }
    const Message message{channel::message_type(first.payload()), thread_.track.time_of(first.ticks()),
                          *bytes};
    const size_t records = channel::message_records(bytes->size());
    if (message.type == channel::MessageType::kPadding) return records;
    if (message.type == channel::MessageType::kHeap && thread_.track.has_started()) {
        __builtin_prefetch(run.data() + kPrefetchedRecords);
        if (!thread_.heap.read(message.bytes, first.ticks(), message.time)) thread_.track.report_damage();
        return records;
    }
    if (!thread_.track.has_started() || reach_of(message.type) != Reach::kThread)
        return wait_for(Turn::kMessage, message.time);
    for (size_t ahead = 0; ahead < records; ahead += kRecordsInACacheLine)
        __builtin_prefetch(run.data() + ahead + kPrefetchedRecords);
    return dispatcher_.deliver(thread_, message) ? records : wait_for_label(message.time, records);
}

// For a record that is neither a call's nor a message.
size_t ThreadDrain::read_other(Record record) {
    const Nanos time = thread_.track.time_of(record.ticks());
    if (thread_.track.has_started()) {
        if (record.kind() == static_cast<unsigned>(Probe::kLeave) &&
            record.payload() <= static_cast<uint32_t>(channel::Leaving::kToResume)) {
            thread_.stacks.leave(record.stack(), static_cast<channel::Leaving>(record.payload()));
            return 1;
        }
        if (record.kind() == static_cast<unsigned>(Probe::kLand) && record.payload() == 0)
            return thread_.stacks.land(record.stack(), time) ? 1 : wait_for(Turn::kStackSwitch, time);
        if (record.kind() == channel::kLabelUse && record.stack() == 0) return wait_for_label(time, 1);
    }
    thread_.track.report_damage();
    return 1;
}

size_t ThreadDrain::wait_for(Turn turn, Nanos time) {
    turn_ = turn;
    waiting_since_ = time;
    return 0;
}

// Another thread has sent the label's definition, which needs a turn. A processor may read the clock for a
// use before it has loaded the label's id, so the definition can bear a later time than the use. The use
// therefore gets further turns, each later than the last, before it is taken for garbage.
size_t ThreadDrain::wait_for_label(Nanos time, size_t records) {
    constexpr Nanos kLongestDelayNs = 10'000'000;
    if (label_delay_ >= (thread_.track.is_damaged() ? 1 : kLongestDelayNs)) {
        thread_.track.report_damage();
        return records;
    }
    label_delay_ = std::max<Nanos>(2 * label_delay_, 1);
    return wait_for(Turn::kLabel, time + label_delay_);
}

void ThreadDrain::take_turn() {
    ThreadTrack& track = thread_.track;
    const Nanos time = std::exchange(waiting_since_, std::nullopt).value_or(track.time());
    const std::span<const Record> run = ring_.next_run();
    if (run.empty() || turn_ == Turn::kLabel) return;
    track.advance_to(time);
    if (turn_ == Turn::kStackSwitch) {
        track.set_unsaved();
        thread_.stacks.switch_stacks(time);
        return ring_.consume(1);
    }
    // The program may have overwritten the message since it was first seen, and may again.
    const Record first = run.front();
    const std::optional<std::string_view> bytes = message_bytes(run, first);
    if (!bytes) return;
    const std::string copy(*bytes);
    const Message message{channel::message_type(first.payload()), time, copy};
    ring_.consume(channel::message_records(copy.size()));
    const Reach reach = reach_of(message.type);
    if (reach == Reach::kLanes)
        checkpoint_.note_lane_change();
    else if (reach != Reach::kLabels)
        track.set_unsaved();
    dispatcher_.deliver(thread_, message);
}

}  // namespace luge::recorder
