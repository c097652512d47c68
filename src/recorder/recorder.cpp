#include "recorder/recorder.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <queue>

#include "support/parallel.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kShortestSleep = 300us;
constexpr std::chrono::nanoseconds kLongestSleep = 20ms;
constexpr trace::Nanos kFlushIntervalNs = 500'000'000;
// Less than this is drained sooner than another worker wakes.
constexpr size_t kRecordsWorthAWorker = 32 << 10;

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
      gaps_(writer_),
      channel_(options.file.parent_path(), clock_.source()),
      functions_(writer_),
      modules_(std::move(options.selection), channel_, functions_, writer_, gaps_),
      processes_(functions_, writer_, gaps_),
      demoter_(functions_, channel_.control(), recording_.timed_call_cost_ns),
      context_{functions_, writer_, gaps_, channel_, clock_.line()},
      dispatcher_(processes_, modules_, gaps_, threads_),
      heats_(options.demote ? usable_cores() : 0) {
    writer_.write(trace::Channel{channel_.path(), getpid()});
}

Summary Recorder::record(int pid, std::vector<std::string> command,
                         const std::function<std::optional<int>()>& wait_status) {
    processes_.add_first(pid, std::move(command), 0);
    for (std::chrono::nanoseconds pause = kShortestSleep;;) {
        const uint32_t doorbell = channel_.doorbell();
        const std::optional<int> status = wait_status();
        const size_t records = run_round();
        if (status) return finish(pid, *status);
        pause = records > 0 ? kShortestSleep : std::min(pause * 2, kLongestSleep);
        if (records < kRecordsWorthAWorker) channel_.sleep(doorbell, pause);
    }
}

size_t Recorder::run_round() {
    context_.now = clock_.advance();
    context_.clock = clock_.line();
    for (Area* area : channel_.take_started())
        threads_.push_back(std::make_unique<ThreadDrain>(*area, context_));
    const size_t records = drain_in_parallel();
    take_turns();
    modules_.answer_waiting();
    retire_ended_threads();
    channel_.make_offers();
    processes_.follow_up(context_.now);
    for (Heat& heat : heats_) demoter_.consider(heat.take_hot(), threads_, context_.now);
    flush_now_and_then();
    return records;
}

size_t Recorder::drain_in_parallel() {
    std::vector<std::pair<size_t, ThreadDrain*>> backlogs;
    size_t records = 0;
    size_t grown = 0;
    for (const std::unique_ptr<ThreadDrain>& thread : threads_) {
        if (size_t backlog = thread->look(); backlog > 0) {
            backlogs.emplace_back(backlog, thread.get());
            records += backlog;
        }
        if (thread->has_grown()) grown++;
    }
    channel_.share_segments(grown);
    if (backlogs.empty()) return 0;
    std::ranges::sort(backlogs, std::greater());
    const size_t beside_longest = records - backlogs.front().first;
    const size_t workers =
        std::min({1 + beside_longest / kRecordsWorthAWorker, backlogs.size(), size_t{usable_cores()}});
    workers_.run(backlogs.size(), workers,
                 [&](size_t index, unsigned worker) { backlogs[index].second->drain(heat(worker)); });
    return records;
}

void Recorder::take_turns() {
    using Turn = std::pair<trace::Nanos, ThreadDrain*>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    auto queue = [&](ThreadDrain& thread) {
        if (std::optional<trace::Nanos> time = thread.waiting_since()) turns.emplace(*time, &thread);
    };
    for (const std::unique_ptr<ThreadDrain>& thread : threads_) queue(*thread);
    while (!turns.empty() && turns.top().first < context_.now) {
        ThreadDrain& thread = *turns.top().second;
        turns.pop();
        if (std::optional<Message> message = thread.take_turn()) dispatcher_.deliver(thread, *message);
        thread.drain(heat(0));
        queue(thread);
    }
    if (!turns.empty()) channel_.ring();  // so that the next round follows at once
}

void Recorder::finish_thread(ThreadDrain& thread, bool last_of_process) {
    const TracedProcess* process = thread.process().get();
    if (process == nullptr) return;
    trace::Nanos exec_time = process->exec ? process->exec->time : context_.now;
    thread.finish(process->last_instruction.value_or(exec_time), last_of_process);
    summary_.threads++;
    summary_.timed_calls += thread.timed_calls();
    summary_.counted_calls += thread.counted_calls();
    summary_.overhead_ns += static_cast<double>(thread.waited());
}

void Recorder::retire_ended_threads() {
    std::erase_if(threads_, [this](const std::unique_ptr<ThreadDrain>& thread) {
        if (!thread->has_ended()) return false;
        if (thread->process()) {
            finish_thread(*thread, thread->process()->live_threads == 1);
            processes_.note_thread_end(thread->process());
        }
        modules_.forget(thread->area().header());
        channel_.recycle(thread->area(), thread->has_grown());
        return true;
    });
}

void Recorder::flush_now_and_then() {
    if (context_.now < next_flush_) return;
    next_flush_ = context_.now + kFlushIntervalNs;
    for (const std::unique_ptr<ThreadDrain>& thread : threads_) thread->flush();
    writer_.flush();
}

Summary Recorder::finish(int pid, int wait_status) {
    summary_.duration = context_.now;
    // What a descendant wrote during the last round may still have been waiting for its turn.
    run_round();
    processes_.note_status(nullptr, pid, wait_status, summary_.duration);
    processes_.finish(context_.now);
    for (const std::unique_ptr<ThreadDrain>& thread : threads_) finish_thread(*thread, true);
    if (uint64_t lost = channel_.lost_events(); lost > 0) {
        gaps_.add({.what = "some threads could get no memory for their events",
                   .lost_events = lost,
                   .cuts_recording = true});
    }
    functions_.add_source_positions();
    writer_.finish(context_.now);

    summary_.program = processes_.first();
    summary_.processes = processes_.count();
    summary_.still_running = processes_.still_running();
    summary_.counted_functions = functions_.counted_names().size();
    summary_.timed_functions = functions_.called_functions() - summary_.counted_functions;
    summary_.modules = modules_.descriptions();
    summary_.bytes = writer_.bytes_written();
    summary_.overhead_ns += static_cast<double>(summary_.timed_calls) * recording_.timed_call_cost_ns +
                            static_cast<double>(summary_.counted_calls) * recording_.counted_call_cost_ns;
    summary_.unmatched_filters = modules_.unmatched_filters();
    summary_.gaps = gaps_.first();
    summary_.write_failure = writer_.failure();
    return summary_;
}

}  // namespace luge::recorder
