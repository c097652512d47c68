// Waits among the threads of a process, for locks, conditions and barriers; and sleeps.
#pragma once

#include <set>
#include <unordered_map>

#include "analysis/causal/dependencies.h"
#include "analysis/wake_ups.h"

namespace luge::analysis::causal {

// Gathers the calls at one barrier. Nobody leaves it before all have come, so a later call is of the next
// round.
class BarrierRound {
public:
    void add(Wait wait, Dependencies& found);
    void close(Dependencies& found) { found.add_barrier(std::exchange(members_, {})); }
    // A thread that runs a task while it waits has not arrived before the task's end.
    void put_off(TrackId track, Nanos until);

private:
    std::vector<Wait> members_;
    Nanos first_end_ = 0;
};

class ThreadWaits {
public:
    explicit ThreadWaits(Dependencies& found) : found_(found), wake_ups_(found.trace) {}

    void add(const Call& call, trace::Activity activity);
    void finish();

private:
    using Object = std::pair<trace::ProcessId, uint64_t>;
    struct Thread {
        Nanos slept_until = INT64_MIN / 2;
        std::optional<int64_t> requested_ns;
        std::optional<std::pair<Object, Wait>> timed_out;  // its latest wait, which it may take up again
        std::optional<Section> section;                    // that began with its latest wait for a lock
    };

    void settle(Wait wait, const Object& object, std::optional<Release> release);
    void add_sleep(const Call& call);
    void follow_section(const Call& call, trace::Activity activity, const Object& object);

    Dependencies& found_;
    WakeUps wake_ups_;
    std::unordered_map<TrackId, Thread> threads_;
    std::map<Object, BarrierRound> barriers_;
    std::map<Object, int> sections_;
    std::set<std::pair<Object, TrackId>> handed_over_;
};

}  // namespace luge::analysis::causal
