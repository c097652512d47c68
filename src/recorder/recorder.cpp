#include "recorder/recorder.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "recorder/progress.h"
#include "support/parallel.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kShortestSleep = 300us;
constexpr std::chrono::nanoseconds kLongestSleep = 20ms;
constexpr trace::Nanos kFlushIntervalNs = 500'000'000;
constexpr size_t kRecordsWithoutPause = 32 << 10;
constexpr int kMostClosingRounds = 1000;  // a full ring takes four, unless its times are garbage

trace::Recording describe_recording(const Clock& clock, std::vector<std::string> command) {
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), HOST_NAME_MAX);
    trace::Recording recording{
        .luge_version = LUGE_VERSION, .host = host.data(), .command = std::move(command)};
    clock.describe(recording);
    return recording;
}

}  // namespace

Recorder::Recorder(RecorderOptions options)
    : recording_(describe_recording(clock_, std::move(options.luge_command))),
      writer_(options.file, recording_),
      channel_(options.file.parent_path(), clock_.source()),
      journal_(journal_path(channel_.path())),
      collector_(writer_, channel_, journal_),
      modules_(std::move(options.selection), channel_, collector_.functions, writer_, collector_.gaps,
               journal_),
      dispatcher_(collector_.processes, &modules_, collector_.gaps, collector_.threads),
      demoter_(collector_.functions, channel_.control(), recording_.timed_call_cost_ns),
      heats_(options.demote ? usable_cores() : 0, Heat(recording_.timed_call_cost_ns)) {
    writer_.write(trace::Channel{channel_.path(), getpid()});
    const RecordingStamp stamp{channel::kMagic, recording_.monotonic_start};
    journal_.set(Journal::Topic::kRecording, 0,
                 Packer().add(stamp, std::filesystem::absolute(options.file).string()).take());
    commit();
}

Summary Recorder::record(int pid, std::vector<std::string> command,
                         const std::function<std::optional<int>()>& wait_status) {
    collector_.processes.add_first(pid, std::move(command), 0);
    for (std::chrono::nanoseconds pause = kShortestSleep;;) {
        const uint32_t doorbell = channel_.doorbell();
        if (const std::optional<int> status = wait_status()) return finish(pid, *status);
        const size_t records = run_round();
        pause = records > 0 ? kShortestSleep : std::min(pause * 2, kLongestSleep);
        if (records < kRecordsWithoutPause) channel_.sleep(doorbell, pause, pause > kShortestSleep);
    }
}

size_t Recorder::run_round() {
    const trace::Nanos now = clock_.advance();
    for (Area* area : channel_.take_started()) collector_.add_thread(*area);
    const size_t records = collector_.drain(now, clock_.line(), heats_, dispatcher_);
    modules_.finish_planned();
    const std::vector<std::unique_ptr<ThreadDrain>> ended = collector_.retire_ended(now);
    collector_.processes.follow_up(now);
    for (Heat& heat : heats_) demoter_.consider(heat.take_hot(), collector_.threads, now);

    for (const std::unique_ptr<ThreadDrain>& thread : ended) {
        thread->save_as_finished(journal_);
        modules_.forget(thread->area().header());
    }
    save();

    size_t grown = 0;
    for (const std::unique_ptr<ThreadDrain>& thread : collector_.threads) {
        thread->release_saved_segments();
        if (thread->has_grown()) grown++;
    }
    channel_.share_segments(grown);
    for (const std::unique_ptr<ThreadDrain>& thread : ended)
        channel_.recycle(thread->area(), thread->has_grown());
    modules_.answer_waiting();
    channel_.make_offers();
    return records;
}

void Recorder::save() {
    // Writing everything out now and then lets the trace be read while it grows.
    const bool all = collector_.context.now >= next_flush_;
    if (all) next_flush_ = collector_.context.now + kFlushIntervalNs;
    for (const std::unique_ptr<ThreadDrain>& thread : collector_.threads) {
        if (all) thread->flush();
        thread->save(journal_);
    }
    if (all || journal_.has_changes()) commit();
}

void Recorder::commit() {
    // After a failed write, a salvage could only add to a file that lacks what came before.
    if (writer_.failure()) journal_.erase(Journal::Topic::kRecording, 0);
    writer_.flush();
    const Progress progress{.trace_bytes = writer_.bytes_written(),
                            .clock = clock_.line(),
                            .now = collector_.context.now,
                            .next_name = collector_.functions.next_name(),
                            .next_track = dispatcher_.next_track,
                            .last_fiber = collector_.context.fibers,
                            .next_process = static_cast<trace::ProcessId>(collector_.processes.count()),
                            .first_process = collector_.processes.first().id};
    journal_.set(Journal::Topic::kProgress, 0, Packer().add(progress).take());
    journal_.commit();
}

Summary Recorder::finish(int pid, int wait_status) {
    const trace::Nanos end = clock_.advance();
    // Descendants may write on, so this cannot wait for the rings to be empty.
    for (int round = 0; round < kMostClosingRounds && collector_.horizon() <= end; round++) run_round();
    collector_.processes.note_status(nullptr, pid, wait_status, end);
    Summary summary = collector_.finish(recording_, collector_.context.now);
    summary.duration = end;
    summary.modules = modules_.descriptions();
    summary.unmatched_filters = modules_.unmatched_filters();
    return summary;
}

}  // namespace luge::recorder
