// Collects the rings of all threads into a trace, for a live recording and for a salvage alike.
//
// It works in rounds. A round notes the time, then how far each thread has written. Workers drain the rings
// in parallel, each up to the first record that concerns other threads. Those records are then taken in
// order of time, but only up to the time through which every ring has been read: whatever caused such a
// record is then sure to have been seen.
#pragma once

#include <memory>

#include "recorder/dispatcher.h"
#include "recorder/drain/worker_pool.h"
#include "recorder/summary.h"

namespace luge::recorder {

class Collector {
public:
    Collector(trace::FileWriter& writer, const ChannelFile& channel, Journal& journal);

    ThreadDrain& add_thread(Area& area);
    // `heats` has one for each core, or none. Returns roughly how many records it read.
    size_t drain(trace::Nanos now, const ClockLine& clock, std::span<Heat> heats, Dispatcher& dispatcher);
    // Every record older than this has been read.
    trace::Nanos horizon() const { return horizon_; }
    // Finishes the threads that have ended, by that time at the latest, and returns them.
    std::vector<std::unique_ptr<ThreadDrain>> retire_ended(trace::Nanos latest);
    Cost cost_of_ended_threads() const { return ended_cost_; }
    // Once all events so far have been flushed and discarded.
    void begin_anew();
    void end_workers() { workers_.end_threads(); }
    // Finishes the other threads, and the trace.
    Summary finish(const trace::Recording& recording, trace::Nanos end);

    Gaps gaps;
    FunctionTable functions;
    LabelTable labels;
    ProcessTable processes;
    DrainContext context;
    Ranges ranges{context};
    Queues queues{context};
    std::vector<std::unique_ptr<ThreadDrain>> threads;

private:
    size_t drain_in_parallel(std::span<Heat> heats);
    void take_turns(Heat* heat, Dispatcher& dispatcher);
    void finish_thread(ThreadDrain& thread, bool last_of_process, trace::Nanos end);

    trace::Nanos horizon_ = 0;
    Summary summary_;
    Cost ended_cost_;
    WorkerPool workers_;
};

}  // namespace luge::recorder
