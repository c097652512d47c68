// Collects the rings of all threads into a trace, for a live recording and for a salvage alike.
//
// It works in rounds. A round notes the time, then how far each thread has written. Workers drain the rings
// in parallel, each up to the first record that concerns other threads. Those records are then taken in
// order of time, but only up to the time through which every ring has been read: whatever caused such a
// record is then sure to have been seen.
#pragma once

#include <memory>

#include "recorder/drain/summary.h"
#include "recorder/drain/thread_drain.h"
#include "recorder/drain/worker_pool.h"
#include "trace/file_index.h"

namespace luge::recorder {

class Collector {
public:
    Collector(trace::FileWriter& writer, const ChannelFile& channel, Journal& journal);
    ~Collector();

    // Before any thread, if allocations are recorded.
    HeapLog& start_heap();

    // The steps of a round, in order. `meters` has one for each core, or none.
    void add_thread(ThreadBuffer& buffer);
    // Returns roughly how many records it read.
    size_t drain(trace::Nanos now, const ClockLine& clock, std::span<CallMeter> meters);
    // Finishes the threads that have ended, at `latest` if not before, and returns them. Some of their tracks
    // may never have started.
    std::vector<const TracedThread*> retire_ended_threads(trace::Nanos latest);
    void retire_ended_processes();
    // Updates the journal's entries that are due. With `flushes`, it first writes out all pending events.
    void checkpoint(bool flushes);
    // Once the journal has committed: gives the threads their saved segments, and reuses the buffers of ended
    // ones.
    void release_saved(ChannelFile& channel);

    // Restarts the tracks and the tallies, once all events so far have been flushed and discarded.
    void restart();
    void end_workers() { workers_.end_threads(); }
    // Finishes the threads that still run, and the trace.
    Summary finish(const trace::Recording& recording, trace::Nanos end);
    // For a salvage, once the functions are known. Throws an Error if the entries make no sense.
    void restore(const Journal::Entries& journal, const trace::FileIndex& index, const Progress& progress,
                 std::span<ThreadBuffer* const> buffers);

    // Every record older than this has been read.
    trace::Nanos horizon() const { return horizon_; }
    // The time of the latest record that has been read from a thread which is not retired.
    trace::Nanos latest_time() const;
    // Whether any thread has a buffer, even if it has not started.
    bool has_rings() const { return !drains_.empty(); }
    Threads threads() const { return started_; }
    Cost cost_of_ended_threads() const { return ended_cost_; }
    DrainContext& context() { return context_; }
    const DrainContext& context() const { return context_; }
    ProcessTable& processes() { return processes_; }
    const ProcessTable& processes() const { return processes_; }
    Dispatcher& dispatcher() { return dispatcher_; }

private:
    size_t drain_in_parallel(std::span<CallMeter> meters);
    void take_turns(CallMeter* meter);
    void finish_thread(TracedThread& thread, bool is_last_of_process, trace::Nanos end);

    Journal& journal_;
    Gaps gaps_;
    FunctionTable functions_;
    LabelTable labels_;
    ProcessTable processes_;
    DrainContext context_;
    std::unique_ptr<HeapLog> heap_;
    Ranges ranges_{context_};
    Queues queues_{context_};
    std::vector<TracedThread*> started_;
    Dispatcher dispatcher_{processes_, context_, ranges_, queues_, started_};
    std::vector<std::unique_ptr<ThreadDrain>> drains_;
    std::vector<std::unique_ptr<ThreadDrain>> retired_;  // in this round
    trace::Nanos horizon_ = 0;
    Summary summary_;
    Cost ended_cost_;
    WorkerPool workers_;
};

}  // namespace luge::recorder
