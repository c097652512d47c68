#include "recorder/collector.h"

#include <algorithm>
#include <queue>

#include "support/parallel.h"

namespace luge::recorder {
namespace {

// Less than this is drained sooner than another worker wakes.
constexpr size_t kRecordsWorthAWorker = 32 << 10;

}  // namespace

Collector::Collector(trace::FileWriter& writer, const ChannelFile& channel, Journal& journal)
    : gaps(writer),
      functions(writer),
      labels(functions, writer, journal),
      processes(functions, writer, gaps, journal),
      context{functions, labels, writer, gaps, channel} {}

ThreadDrain& Collector::add_thread(Area& area) {
    return *threads.emplace_back(std::make_unique<ThreadDrain>(area, context));
}

size_t Collector::drain(trace::Nanos now, const ClockLine& clock, std::span<Heat> heats,
                        Dispatcher& dispatcher) {
    horizon_ = context.now = now;
    context.clock = clock;
    const size_t records = drain_in_parallel(heats);
    take_turns(heats.data(), dispatcher);
    return records;
}

size_t Collector::drain_in_parallel(std::span<Heat> heats) {
    std::vector<std::pair<size_t, ThreadDrain*>> backlogs;
    size_t records = 0;
    for (const std::unique_ptr<ThreadDrain>& thread : threads) {
        if (size_t backlog = thread->look(); backlog > 0) {
            backlogs.emplace_back(backlog, thread.get());
            records += backlog;
        }
    }
    if (backlogs.empty()) return 0;
    std::ranges::sort(backlogs, std::greater());
    const size_t beside_longest = records - backlogs.front().first;
    const size_t workers =
        std::min({1 + beside_longest / kRecordsWorthAWorker, backlogs.size(), size_t{usable_cores()}});
    workers_.run(backlogs.size(), workers, [&](size_t index, unsigned worker) {
        ThreadDrain& thread = *backlogs[index].second;
        thread.drain(heats.empty() ? nullptr : &heats[worker]);
        thread.end_block_if_due();
    });
    return records;
}

void Collector::take_turns(Heat* heat, Dispatcher& dispatcher) {
    using Turn = std::pair<trace::Nanos, ThreadDrain*>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    auto queue = [&](ThreadDrain& thread) {
        if (std::optional<trace::Nanos> time = thread.waiting_since())
            turns.emplace(*time, &thread);
        else if (thread.lags())
            horizon_ = std::min(horizon_, thread.time());
    };
    for (const std::unique_ptr<ThreadDrain>& thread : threads) queue(*thread);
    while (!turns.empty() && turns.top().first < horizon_) {
        ThreadDrain& thread = *turns.top().second;
        turns.pop();
        if (std::optional<Message> message = thread.take_turn()) dispatcher.deliver(thread, *message);
        thread.drain(heat);
        queue(thread);
    }
    if (!turns.empty()) context.channel.ring();  // so that the next round follows at once
}

void Collector::finish_thread(ThreadDrain& thread, bool last_of_process, trace::Nanos end) {
    const TracedProcess& process = *thread.process();
    if (process.exec) end = process.exec->time;
    thread.finish(process.last_instruction.value_or(end), last_of_process);
    summary_.threads++;
    summary_.has_mpi |= process.has_mpi;
    summary_.timed_calls += thread.timed_calls();
    summary_.counted_calls += thread.counted_calls();
    ended_cost_.probed_calls += thread.cost().probed_calls;
    ended_cost_.waited += thread.cost().waited;
}

void Collector::begin_anew() {
    for (const std::unique_ptr<ThreadDrain>& thread : threads) thread->begin_anew(horizon_);
    summary_.timed_calls = summary_.counted_calls = 0;
}

std::vector<std::unique_ptr<ThreadDrain>> Collector::retire_ended(trace::Nanos latest) {
    std::vector<std::unique_ptr<ThreadDrain>> ended;
    for (std::unique_ptr<ThreadDrain>& thread : threads) {
        if (!thread->is_exhausted()) continue;
        if (thread->process()) {
            finish_thread(*thread, thread->process()->live_threads == 1,
                          std::min(thread->ended_by().value_or(latest), latest));
            processes.note_thread_end(thread->process());
        }
        ended.push_back(std::move(thread));
    }
    std::erase(threads, nullptr);
    return ended;
}

Summary Collector::finish(const trace::Recording& recording, trace::Nanos end) {
    processes.finish(end);
    for (const std::unique_ptr<ThreadDrain>& thread : threads)
        if (thread->process()) finish_thread(*thread, true, end);
    ranges.retire_ended(end, true);
    queues.retire_ended(end, true);
    summary_.timed_calls += ranges.count() + queues.count();
    ended_cost_.probed_calls += ranges.count() + queues.count();
    if (uint64_t lost = context.channel.lost_events(); lost > 0)
        gaps.add({.what = "some threads could get no memory for their events",
                  .lost_events = lost,
                  .cuts_recording = true});
    if (context.channel.was_overwritten())
        gaps.add({.what = "the program overwrote the recorder's buffers, so threads may be missing",
                  .cuts_recording = true});
    functions.add_source_positions();
    context.writer.finish(end);

    summary_.program = processes.first();
    summary_.processes = processes.count();
    summary_.has_fibers = context.fibers > 0;
    summary_.still_running = processes.still_running();
    summary_.killed = processes.killed();
    for (const trace::Process* process : processes.running_here())
        summary_.running_pids.push_back(process->pid);
    summary_.counted_functions = functions.counted_names().size();
    summary_.timed_functions = functions.called_functions() - summary_.counted_functions;
    summary_.bytes = context.writer.bytes_written();
    summary_.overhead_ns = ended_cost_.nanoseconds(recording.timed_call_cost_ns) +
                           static_cast<double>(summary_.counted_calls) * recording.counted_call_cost_ns;
    summary_.gaps = gaps.first();
    summary_.write_failure = context.writer.failure();
    return summary_;
}

}  // namespace luge::recorder
