// The second step to a profile: divides the time of the timed calls among their own code, their untimed
// callees and Luge.
//
// Probes tell exactly how long a thread was in a timed call and outside its timed callees. Context switches
// tell how much of that was off the CPU. Samples only tell in which shares the rest divides, so a long call
// keeps its measured time, and a lost sample loses none.
#pragma once

#include "analysis/profile/placement.h"

namespace luge::analysis {

// Fills in the tree's self times and Luge's own time, which goes to the innermost timed call. A total's
// variance holds only what arises at its own node. All blocked time of lasting threads is marked idle, for
// find_idle_time() to narrow down.
// `is_counted` is by name, and so is the result: whether samples have corrected the time of its timed calls.
std::vector<bool> attribute_time(const trace::Trace& trace, const TimedPaths& paths,
                                 std::span<const SampleGroup> groups, const std::vector<bool>& is_counted,
                                 Placement& placement, CallTree& tree);

// How much of a timed call's cost falls inside the call. As much again falls in its caller.
double probe_time_inside(const trace::Trace& trace, NameId name);

}  // namespace luge::analysis
