// Records a running program: collects its rings, answers its questions, and demotes its hot functions.
//
// After each round it commits to the journal, and only then acts on the channel: it frees the segments whose
// events are in the file, reuses the buffers of ended threads and answers requests. So at any moment the
// file, the journal and the channel together hold every event exactly once.
#pragma once

#include "recorder/cost/cost_policy.h"
#include "recorder/drain/collector.h"
#include "recorder/flight/compactor.h"
#include "recorder/flight/slow_call_snapshots.h"
#include "recorder/flight/snapshot_request.h"
#include "recorder/kernel/observer.h"
#include "recorder/modules/module_catalog.h"
#include "recorder/session/heap_counter.h"
#include "support/job.h"

namespace luge::recorder {

struct RecorderOptions {
    std::filesystem::path file;  // in the trace's folder
    std::vector<std::string> luge_command;
    Selection selection;
    bool demote = true;
    std::optional<double> budget;  // see CostGoal
    Scope scope;  // if it is narrow, nothing is demoted: a count cannot tell where its calls were
    std::vector<std::string> limits;  // what the options leave out, in words for people
    trace::Nanos delay = 0;           // earlier events are discarded
    // Whose samples and context switches to record: a child that has yet to exec, or the process to attach
    // to.
    int observed_pid = 0;
    std::vector<int> other_observed_pids;  // that are attached to as well
    bool has_runtime = true;
    std::optional<int64_t> sample_period_ns;  // 0 has Luge choose
    std::vector<PerfEvent> events;
    std::optional<trace::Window> window;  // makes it a flight or a profile-only recording
    Compactor::CopyWindow copy_window = trace::copy_window;
    std::vector<Trigger> triggers;  // of snapshots, which need a window
    size_t most_snapshots = 0;
    std::optional<JobRank> job;
    std::function<void(const std::string& module)> on_long_planning;
};

class Recorder {
public:
    // Throws an Error if the trace or the channel cannot be made.
    explicit Recorder(RecorderOptions options);

    const ChannelFile& channel() const { return channel_; }
    ChannelFile& channel() { return channel_; }
    void add_gap(std::string what, bool is_chosen = false) {
        collector_.context().gaps.add({.what = std::move(what), .is_chosen = is_chosen});
    }
    // A gap that makes the trace incomplete.
    void add_loss(std::string what) {
        collector_.context().gaps.add({.what = std::move(what), .time = end_, .cuts_recording = true});
    }
    void begin(int pid, std::vector<std::string> command);
    // Records until `has_ended` says so of that process. Ringing the channel has it asked at once.
    Summary record(const std::function<std::optional<ProgramEnd>()>& has_ended);

    // record() in steps, for a recording that may outlast that process.
    void record_program(const std::function<std::optional<ProgramEnd>()>& has_ended);
    // Returns false if some still live when `gives_up` says so. It may be called again.
    bool record_descendants(const std::function<bool()>& gives_up);
    Summary finish();
    // Only the program, the processes and the gaps.
    Summary summary_so_far() const;

    // Between two calls of record_descendants(). The first ends all other threads, and writes everything out.
    void prepare_for_fork();
    void take_over_after_fork();

    // Between begin() and record(), for a process that is running already. A module is null if it cannot be
    // used, and has its image after get_ready(). The calls come outermost first, and need no names.
    void add_running(int pid, int parent_pid, const std::vector<std::string>& command) {
        collector_.processes().add_running(pid, parent_pid, command, collector_.context().now);
    }
    const LoadedModule* add_module(int pid, const std::filesystem::path& path,
                                   const std::filesystem::path& readable, const channel::ModuleLoad& load);
    void get_ready(size_t threads);
    void add_open_calls(int tid, const std::vector<OpenCall>& calls, std::vector<trace::Argument> wait);
    // Serves the processes that have their probes, while Luge is busy with others.
    void keep_up() { run_round(); }
    bool has_seen_fibers() { return collector_.context().fibers > 0; }
    // Before Luge leaves a process that it has attached to.
    void stop_polling() {
        if (observer_) observer_->stop_polling();
    }

private:
    void run_until(const std::function<bool()>& is_over);
    void catch_up();
    bool has_descendants() const;
    // Returns roughly how much it found to do.
    size_t run_round();
    void act_on_meters(trace::Nanos now);
    void save();
    void capture_slow_calls();
    void keep_to_window();
    void commit(uint64_t copy_bytes = 0);
    trace::FilePrefix written() const;
    FlightSummary finish_flight();

    Clock clock_;
    trace::Recording recording_;
    trace::FileWriter writer_;
    std::shared_ptr<const File> file_;  // the writer's, open for reading
    ChannelFile channel_;
    Journal journal_;
    Collector collector_;
    ModuleCatalog modules_;
    std::optional<Observer> observer_;
    std::optional<HeapCounter> heap_counter_;
    CostPolicy cost_policy_;
    const std::optional<JobRank> job_;
    Triggers triggers_;
    std::vector<CallMeter> meters_;  // one for each worker, or none if nothing depends on them
    SnapshotResponder snapshot_responder_;
    std::optional<Compactor> compactor_;
    std::optional<SlowCallSnapshots> snapshots_;
    trace::Nanos flush_interval_;
    trace::Nanos next_flush_ = 0;
    uint64_t flush_bytes_ = UINT64_MAX;  // of heap events, after which a flush is due too
    trace::Nanos start_ = 0;             // an attachment comes only when the plans are ready
    trace::Nanos program_end_ = 0;
    trace::Nanos end_ = 0;  // up to which it has caught up
    trace::Nanos delay_;    // 0 once it is over
};

}  // namespace luge::recorder
