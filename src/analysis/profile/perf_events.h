// Attributes the kernel's performance events, such as cycles or page faults, to the profile's paths.
//
// Their samples find their paths as samples of time do. The record of a single occurrence has only its
// innermost frame. So such records give the number, and samples with whole stacks give the shares in which it
// divides among callers that were not timed.
#pragma once

#include "analysis/profile/placement.h"

namespace luge::analysis {

// The samples of events, sorted by node. A group's weight is a number of events.
std::vector<SampleGroup> group_events(const TimedPaths& paths);

// Fills in the tree's events, and changes no time. `time_groups` are those of TimedPaths::group_samples().
void attribute_events(const trace::Trace& trace, const TimedPaths& paths, const Samples& samples,
                      std::span<const SampleGroup> time_groups, Placement& placement, CallTree& tree);

}  // namespace luge::analysis
