// Waits among the threads of OpenMP's teams.
#pragma once

#include "analysis/causal/thread_waits.h"

namespace luge::analysis::causal {

class TeamWaits {
public:
    explicit TeamWaits(Dependencies& found) : found_(found) {}

    // Whether a thread does nothing but wait in such a call, or run tasks.
    static bool is_wait(trace::Meaning meaning);
    void add(const Call& call, trace::Meaning meaning);

private:
    using Key = std::pair<trace::ProcessId, int64_t>;
    // One run of a region.
    struct Team {
        Point start;
        Nanos own_share_end = 0;  // of the thread that started it
        std::vector<Point> share_ends;
        BarrierRound round;
    };
    struct Thread {
        std::vector<std::pair<Nanos, Key>> shares;  // the open ones, with their ends
        Nanos idle_since = 0;
        Nanos task_end = 0;
    };

    void add_region(const Call& call, const Key& key);
    void add_share(const Call& call, const Key& key, Thread& thread);

    Dependencies& found_;
    std::map<Key, Team> teams_;
    std::unordered_map<TrackId, Thread> threads_;
};

}  // namespace luge::analysis::causal
