// Corrects the times of very short calls by their samples.
//
// A probe reads the clock without waiting for the instructions before it, so a cache miss near the end of a
// call is timed as part of what follows. An interrupt does wait, so samples find the call that it belongs to.
// The more probes a function has for its time, the more its samples count. Time only moves between
// neighbours, so a longer call keeps the total that was measured.
#pragma once

#include "analysis/profile/timed_paths.h"

namespace luge::analysis {

// The spans are by timed node. `probes` is the number of calls and returns that border a node's own time.
// Returns, by name, how far its time now rests on samples: from 0 to 1.
std::vector<double> correct_probe_skew(const TimedPaths& paths, std::span<const SampleGroup> groups,
                                       std::span<const NodeId> tops, std::span<const float> probes,
                                       std::span<uint64_t> self_ns);

}  // namespace luge::analysis
