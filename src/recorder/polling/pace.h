// Decides when the poller polls next, and from which core.
#pragma once

#include <cstdint>
#include <random>

namespace luge::recorder {

class Pace {
public:
    // With a period of 0, the rate is chosen so that stops take the share `slowdown` of a thread's time.
    Pace(int64_t wanted_period_ns, double slowdown, int64_t start);

    // The mean time between two polls of a busy thread.
    int64_t period() const { return period_; }
    // Notes for how long a sample held a thread up.
    void note_stop(int64_t cost_ns);
    // Notes whether a sampled thread had to give up its core to the poller, which makes a sample cost it
    // twice as much.
    void note_core(bool is_shared) { shared_in_a_row_ = is_shared ? shared_in_a_row_ + 1 : 0; }
    // Notes how long after its time a round began.
    void note_lateness(int64_t late_ns);
    // A thread has begun or ended a wait.
    void note_change(int64_t now) { last_change_ = now; }
    // The time of the next round of polls. Call it from the poller's thread, whose CPU time it bounds.
    int64_t next_round(int64_t now, bool interrupts, int64_t last_activity);

    // How long a thread that has slept for so long can go without a poll, and without a sample.
    static int64_t sleepers_interval(int64_t slept_ns, size_t threads);
    static int64_t report_interval(size_t threads);

private:
    const int64_t wanted_period_;
    const double slowdown_;
    const int64_t start_;
    int64_t period_;
    int64_t last_change_ = 0;
    int shared_in_a_row_ = 0;
    int64_t next_move_ = 0;
    int64_t own_cpu_ = 0;
    // Moving averages, in nanoseconds.
    double round_cost_ = 0;
    double lateness_ = 0;
    double stop_cost_ = 0;
    std::minstd_rand random_;
};

}  // namespace luge::recorder
