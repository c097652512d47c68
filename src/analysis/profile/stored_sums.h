// Converts between the timed paths that a profile is made from and the sums that a file stores.
#pragma once

#include "analysis/profile/timed_paths.h"
#include "analysis/profile/wait_habits.h"

namespace luge::analysis {

// The paths go under the top of that key. The samples get the stacks.
void add_sums(const trace::Sums& sums, NameId top_key, Samples& samples, TimedPaths& paths,
              VotesBySite& votes);

// The paths under one top, with their samples. `groups` are those of all paths.
trace::Sums sums_under(NodeId top, const TimedPaths& paths, std::span<const SampleGroup> groups,
                       const Samples& samples);
std::vector<trace::Sums::Durations> stored_durations(const TimedPaths& paths);
std::vector<trace::Sums::Waits> stored_waits(const VotesBySite& votes);

}  // namespace luge::analysis
