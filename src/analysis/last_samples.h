// What the threads of a program without probes were doing at the end, by their last samples.
#pragma once

#include "analysis/last_moments.h"

namespace luge::analysis {

// A frame counts as open since the first of the latest samples that all have it. `endings` is by process.
std::vector<ThreadEnd> find_sampled_ends(const Selection& selection, std::span<const ProcessEnding> endings);

}  // namespace luge::analysis
