// Turns polls of one thread into samples.
#pragma once

#include "recorder/polling/brief_stops.h"
#include "recorder/polling/pace.h"
#include "recorder/polling/polled_process.h"
#include "recorder/polling/sample_queue.h"
#include "recorder/polling/time_ledger.h"

namespace luge::recorder {

// The state that all polled threads share.
struct Polling {
    SampleQueue& samples;
    Pace pace;
    BriefStops stops;
    PtraceAversion aversion;
    bool interrupts = false;
    bool may_stop = true;  // not in the last round
    size_t threads = 0;
    int64_t round_start = 0;
    int64_t last_activity = 0;
};

class PolledThread final : BriefStops::Client {
public:
    // The time of a new thread counts from its start, and that of another from now.
    PolledThread(Polling& polling, std::shared_ptr<PolledProcess> process, int tid, bool is_new);
    PolledThread(const PolledThread&) = delete;
    PolledThread& operator=(const PolledThread&) = delete;
    ~PolledThread() = default;

    int pid() const { return process_->pid(); }
    int tid() const { return tid_; }
    // Returns the earliest time for the next poll, or nothing if the thread has ended.
    std::optional<int64_t> poll();
    // Reports all time that no sample stands for yet.
    void finish();

private:
    struct Wait {
        BlockedAt blocked_at;
        StackSample sample;  // with the time that has accrued, and the last moment at which it was seen
        int64_t start = 0;
        int64_t reported = 0;
        uint64_t signals = 0;  // those that would end it
    };

    // A ptrace stop, from its request to the thread's release.
    struct Stop {
        bool was_on_cpu = false;
        bool shares_core = false;
        bool has_not_slept = false;  // since the last stop
        int64_t asked = 0;
        int64_t round_start = 0;
        TaskStatus status;
        std::optional<SchedStat> sums;
        StackSample sample;
    };

    std::optional<SchedStat> read_sums(int64_t now);
    void see_blocked(const BlockedAt& blocked_at, const TaskStat& stat, int64_t last_poll);
    int64_t go_on_waiting(int64_t now);
    void end_wait();

    void see_runnable(const TaskStat& stat, bool has_run);
    bool may_stop(const TaskStat& stat, const TaskStatus& status);
    bool would_divert_signals(const TaskStatus& status);
    void never_stop_again();
    void refuse(std::string_view reason);
    void copy(const StoppedThread& thread) override;
    void released(Disturbance disturbance) override;
    void lost() override { stop_.reset(); }
    void charge_stop(const Stop& stop, int64_t delay, bool was_running, int64_t now);

    StackSample sample_at(int64_t time) const;
    void report(StackSample sample, trace::ThreadState state, int64_t& account);
    void report_unattributed(int64_t least);

    Polling& polling_;
    const std::shared_ptr<PolledProcess> process_;
    const int tid_;
    TaskFiles files_;
    TimeLedger ledger_;
    std::optional<Wait> wait_;
    std::optional<Stop> stop_;
    LastSleep sleep_;
    int64_t turns_before_sleep_ = 0;

    int64_t turns_less_switches_ = 0;  // while it is off the CPU; one more while it is on
    bool was_refused_ = false;
    int64_t next_stop_ = 0;
    int64_t pause_ = 0;  // after a stop that disturbed it
    // From the last stop: the thread's voluntary switches, the ledger's blocked time, and how long the thread
    // stayed attached.
    int64_t voluntary_switches_ = -1;
    int64_t blocked_ = 0;
    int64_t attached_ = 0;
};

}  // namespace luge::recorder
