// How evenly the threads of OpenMP's parallel regions are loaded, and which one the others wait for.
#pragma once

#include <optional>
#include <vector>

#include "analysis/selection.h"

namespace luge::analysis {

// How one thread of a region spent its time. The parts add up to the region's duration, less what
// was not recorded.
struct TeamTimes {
    Nanos startup = 0;  // until the thread's share begins
    Nanos work = 0;     // with the tasks that it runs while it waits, and with nested regions
    Nanos barrier_wait = 0;
    Nanos task_wait = 0;
    Nanos lock_wait = 0;

    Nanos wait() const { return barrier_wait + task_wait + lock_wait; }
    Nanos all() const { return startup + work + wait(); }
};

// One thread number of one region in one process, over all the region's runs.
struct TeamMember {
    NameId region = 0;
    trace::ProcessId process = 0;
    uint64_t thread_num = 0;
    std::optional<trace::TrackId> track;  // unless several threads have had the number
    uint64_t runs = 0;
    TeamTimes times;
    uint64_t last_arrivals = 0;  // the barriers at which it was the last to stop working
    uint64_t late_turns = 0;     // the iterations of ordered loops that another thread waited for
    Nanos caused_wait = 0;       // how long the others waited at those barriers, and for those iterations
    bool is_awaited = false;     // it has caused more waiting than any other member
};

// Regions come longest first, and their members by number. The filter's threads choose members, and its other
// parts choose the runs of regions, which count in full if they begin in the time range. Memory grows only
// with the result and the regions that run at once.
std::vector<TeamMember> find_imbalance(const Selection& chosen);

}  // namespace luge::analysis
