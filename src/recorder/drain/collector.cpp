#include "recorder/drain/collector.h"

#include <algorithm>
#include <queue>
#include <unordered_set>

#include "recorder/drain/heap_log.h"
#include "support/parallel.h"

namespace luge::recorder {
namespace {

// A smaller backlog is drained sooner than another worker wakes.
constexpr size_t kRecordsWorthAWorker = 32 << 10;

}  // namespace

Collector::Collector(trace::FileWriter& writer, const ChannelFile& channel, Journal& journal)
    : journal_(journal),
      gaps_(writer),
      functions_(writer),
      labels_(functions_, writer, journal),
      processes_(functions_, writer, gaps_, journal),
      context_{functions_, labels_, writer, gaps_, channel} {}

Collector::~Collector() = default;

HeapLog& Collector::start_heap() {
    heap_ = std::make_unique<HeapLog>(context_);
    context_.heap = heap_.get();
    return *heap_;
}

void Collector::add_thread(ThreadBuffer& buffer) {
    drains_.push_back(std::make_unique<ThreadDrain>(buffer, context_, dispatcher_));
}

size_t Collector::drain(trace::Nanos now, const ClockLine& clock, std::span<CallMeter> meters) {
    horizon_ = context_.now = now;
    context_.clock = clock;
    const size_t records = drain_in_parallel(meters);
    take_turns(meters.empty() ? nullptr : &meters.front());
    return records;
}

size_t Collector::drain_in_parallel(std::span<CallMeter> meters) {
    std::vector<std::pair<size_t, ThreadDrain*>> backlogs;
    size_t records = 0;
    for (const std::unique_ptr<ThreadDrain>& drain : drains_) {
        if (size_t backlog = drain->poll(); backlog > 0) {
            backlogs.emplace_back(backlog, drain.get());
            records += backlog;
        }
    }
    if (backlogs.empty()) return 0;
    std::ranges::sort(backlogs, std::greater());
    const size_t beside_longest = records - backlogs.front().first;
    const size_t workers =
        std::min({1 + beside_longest / kRecordsWorthAWorker, backlogs.size(), size_t{usable_cores()}});
    workers_.run(backlogs.size(), workers, [&](size_t index, unsigned worker) {
        ThreadDrain& drain = *backlogs[index].second;
        drain.drain(meters.empty() ? nullptr : &meters[worker]);
        drain.checkpoint().end_block_if_due();
    });
    return records;
}

void Collector::take_turns(CallMeter* meter) {
    using Turn = std::pair<trace::Nanos, ThreadDrain*>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    auto queue = [&](ThreadDrain& drain) {
        if (std::optional<trace::Nanos> time = drain.waiting_since())
            turns.emplace(*time, &drain);
        else if (drain.lags())
            horizon_ = std::min(horizon_, drain.thread().track.time());
    };
    ranges_.set_meter(meter);
    for (const std::unique_ptr<ThreadDrain>& drain : drains_) queue(*drain);
    while (!turns.empty() && turns.top().first < horizon_) {
        ThreadDrain& drain = *turns.top().second;
        turns.pop();
        drain.take_turn();
        drain.drain(meter);
        queue(drain);
    }
    if (!turns.empty()) context_.channel.ring();  // so that the next round follows at once
}

void Collector::finish_thread(TracedThread& thread, bool is_last_of_process, trace::Nanos end) {
    const TracedProcess& process = *thread.track.process();
    if (process.exec) end = process.exec->time;
    thread.finish(process.last_instruction.value_or(end), is_last_of_process);
    summary_.threads++;
    summary_.has_mpi |= process.has_mpi;
    summary_.timed_calls += thread.track.timed_calls();
    summary_.counted_calls += thread.counts.written_calls();
    ended_cost_.probed_calls += thread.track.cost().probed_calls;
    ended_cost_.waited += thread.track.cost().waited;
}

std::vector<const TracedThread*> Collector::retire_ended_threads(trace::Nanos latest) {
    std::vector<const TracedThread*> ended;
    for (std::unique_ptr<ThreadDrain>& drain : drains_) {
        if (!drain->is_exhausted()) continue;
        TracedThread& thread = drain->thread();
        if (const std::shared_ptr<TracedProcess>& process = thread.track.process()) {
            finish_thread(thread, process->live_threads == 1,
                          std::min(drain->ended_by().value_or(latest), latest));
            processes_.note_thread_end(process);
        }
        ended.push_back(&thread);
        retired_.push_back(std::move(drain));
    }
    if (ended.empty()) return ended;
    std::erase(drains_, nullptr);
    const std::unordered_set<const TracedThread*> gone(ended.begin(), ended.end());
    std::erase_if(started_, [&](const TracedThread* thread) { return gone.contains(thread); });
    return ended;
}

void Collector::retire_ended_processes() {
    processes_.follow_up(context_.now);
    ranges_.retire_ended(context_.now);
    queues_.retire_ended(context_.now);
}

// The tracks of ranges and queues are saved together with the threads that wrote to them, and no more often
// than they must.
void Collector::checkpoint(bool flushes) {
    bool saves_lanes = flushes || ranges_.must_be_saved() || queues_.must_be_saved();
    for (const std::unique_ptr<ThreadDrain>& drain : retired_) {
        drain->checkpoint().save_as_finished(journal_);
        saves_lanes |= drain->checkpoint().has_changed_lanes();
    }
    if (flushes)
        for (TracedThread* thread : started_) thread->flush();
    if (flushes && heap_) heap_->settle(horizon_);
    for (const std::unique_ptr<ThreadDrain>& drain : drains_)
        saves_lanes |= drain->checkpoint().has_changed_lanes() && drain->checkpoint().is_due();
    for (const std::unique_ptr<ThreadDrain>& drain : drains_) drain->checkpoint().save(journal_, saves_lanes);
    if (!saves_lanes) return;
    ranges_.save(journal_);
    queues_.save(journal_);
}

void Collector::release_saved(ChannelFile& channel) {
    size_t grown = 0;
    for (const std::unique_ptr<ThreadDrain>& drain : drains_) {
        drain->checkpoint().release_saved_segments();
        if (drain->has_grown()) grown++;
    }
    channel.share_segments(grown);
    for (const std::unique_ptr<ThreadDrain>& drain : std::exchange(retired_, {}))
        channel.recycle(drain->thread().buffer, drain->has_grown());
}

void Collector::restart() {
    for (TracedThread* thread : started_) {
        thread->track.restart(horizon_);
        thread->counts.restart();
    }
    summary_.timed_calls = summary_.counted_calls = 0;
}

void Collector::restore(const Journal::Entries& journal, const trace::FileIndex& index,
                        const Progress& progress, std::span<ThreadBuffer* const> buffers) {
    labels_.restore(journal, index.names);
    processes_.restore(journal, index.processes, progress);
    auto find_process = [this](uint32_t key) { return processes_.find(key); };
    for (ThreadBuffer* buffer : buffers) {
        add_thread(*buffer);
        if (!drains_.back()->checkpoint().restore(journal, find_process))
            drains_.pop_back();
        else if (TracedThread& thread = drains_.back()->thread(); thread.track.has_started())
            started_.push_back(&thread);
    }
    ranges_.restore(journal, find_process);
    queues_.restore(journal, find_process);
}

trace::Nanos Collector::latest_time() const {
    trace::Nanos latest = 0;
    for (const std::unique_ptr<ThreadDrain>& drain : drains_)
        latest = std::max(latest, drain->thread().track.time());
    return latest;
}

Summary Collector::finish(const trace::Recording& recording, trace::Nanos end) {
    processes_.finish(end);
    for (TracedThread* thread : started_) finish_thread(*thread, true, end);
    ranges_.retire_ended(end, true);
    queues_.retire_ended(end, true);
    summary_.timed_calls += ranges_.count() + queues_.count();
    ended_cost_.probed_calls += ranges_.count() + queues_.count();
    if (uint64_t lost = context_.channel.lost_events(); lost > 0)
        gaps_.add({.what = "some threads could get no memory for their events",
                   .lost_events = lost,
                   .cuts_recording = true});
    if (context_.channel.was_overwritten())
        gaps_.add({.what = "the program overwrote the recorder's buffers, so threads may be missing",
                   .cuts_recording = true});
    if (heap_) heap_->settle(end);
    functions_.add_source_locations();
    context_.writer.finish(end);

    summary_.program = processes_.first();
    summary_.processes = processes_.count();
    summary_.has_fibers = context_.fibers > 0;
    summary_.still_running = processes_.still_running();
    summary_.killed = processes_.killed();
    for (const trace::Process* process : processes_.running_here())
        summary_.running_pids.push_back(process->pid);
    summary_.counted_functions = functions_.counted_names().size();
    summary_.timed_functions = functions_.called_functions() - summary_.counted_functions;
    summary_.bytes = context_.writer.bytes_written();
    summary_.overhead_ns = ended_cost_.nanoseconds(recording.timed_call_cost_ns) +
                           static_cast<double>(summary_.counted_calls) * recording.counted_call_cost_ns;
    summary_.gaps = gaps_.first();
    summary_.write_failure = context_.writer.failure();
    return summary_;
}

}  // namespace luge::recorder
