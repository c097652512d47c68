// Drains the channel into a trace, in rounds.
//
// A round notes the time, then how far each thread has written. Workers drain the rings in parallel, each up
// to the first record that concerns other threads. Those records are then taken in order of time, but only
// if they are older than the round: whatever caused such a record is then sure to have been seen.
#pragma once

#include <chrono>
#include <memory>

#include "recorder/demoter.h"
#include "recorder/dispatcher.h"
#include "recorder/summary.h"
#include "recorder/worker_pool.h"

namespace luge::recorder {

struct RecorderOptions {
    std::filesystem::path file;  // in the trace's folder
    std::vector<std::string> luge_command;
    Selection selection;
    bool demote = true;
};

class Recorder {
public:
    // Throws an Error if the trace or the channel cannot be made.
    explicit Recorder(RecorderOptions options);

    const ChannelFile& channel() const { return channel_; }
    // Records until `wait_status` has the status of that process. Ring the channel when it has.
    Summary record(int pid, std::vector<std::string> command,
                   const std::function<std::optional<int>()>& wait_status);

private:
    size_t run_round();
    size_t drain_in_parallel();
    void take_turns();
    void finish_thread(ThreadDrain& thread, bool last_of_process);
    void retire_ended_threads();
    void flush_now_and_then();
    Summary finish(int pid, int wait_status);
    Heat* heat(unsigned worker) { return heats_.empty() ? nullptr : &heats_[worker]; }

    Clock clock_;
    const trace::Recording recording_;
    trace::FileWriter writer_;
    Gaps gaps_;
    ChannelFile channel_;
    FunctionTable functions_;
    ModuleCatalog modules_;
    ProcessTable processes_;
    Demoter demoter_;
    DrainContext context_;
    std::vector<std::unique_ptr<ThreadDrain>> threads_;
    Dispatcher dispatcher_;
    std::vector<Heat> heats_;  // one for each worker, or none if nothing is demoted
    trace::Nanos next_flush_ = 0;
    Summary summary_;
    WorkerPool workers_;
};

}  // namespace luge::recorder
