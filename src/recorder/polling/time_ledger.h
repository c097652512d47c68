// The time of one thread that no sample stands for yet, by state.
//
// The scheduler's own sums go in, and samples take what has accrued. So the weights of each state add up to
// the truth, however late or seldom the poller gets to run.
#pragma once

#include <algorithm>
#include <utility>

#include "recorder/ptrace/task_files.h"

namespace luge::recorder {

struct TimeLedger {
    // An account may fall below zero for a while, since the scheduler's sums lag and shares are evened out.
    int64_t cpu = 0;
    int64_t waiting = 0;
    int64_t blocked = 0;  // the rest of the time
    int64_t luges = 0;    // what the poller's stops have cost the thread

    int64_t time = 0;
    SchedStat sums;
    int64_t usual_share = 0;

    void advance(int64_t now, const SchedStat& next) {
        constexpr int64_t kMostLagNs = 100'000'000;
        const int64_t ran = next.cpu_ns - sums.cpu_ns, waited = next.run_delay_ns - sums.run_delay_ns;
        // A thread that calls exec takes over the id of the first, but keeps its own sums.
        if (ran >= 0 && waited >= 0 && ran <= now - time + kMostLagNs) {
            cpu += ran;
            waiting += waited;
            blocked += now - time - ran - waited;
        }
        time = now;
        sums = next;
    }

    // A sample's share of the CPU time. If each took all that had accrued, the code that follows a gap in the
    // polls would get too much. So they take nearly equal shares, and make up for a gap over the next few.
    int64_t take_cpu(int64_t period) {
        if (usual_share == 0) usual_share = period;
        const int64_t most_left = 6 * period;  // what a thread leaves at its end is unattributed
        const int64_t share =
            std::max({usual_share + (cpu - usual_share) / 6, cpu - most_left, usual_share / 8 + 1});
        usual_share += (share - usual_share) / 16;
        cpu -= share;
        return share;
    }

    static int64_t take(int64_t& account) { return account > 0 ? std::exchange(account, 0) : 0; }
    static void move(int64_t amount, int64_t& from, int64_t& to) {
        from -= amount;
        to += amount;
    }
};

}  // namespace luge::recorder
