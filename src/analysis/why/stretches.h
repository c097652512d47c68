// Reads the profiles of many stretches at once.
#pragma once

#include <functional>
#include <vector>

#include "analysis/wake_ups.h"
#include "analysis/why/evidence.h"
#include "analysis/why/stretch_profile.h"

namespace luge::analysis {

struct StretchRequest {
    std::span<const Stretch> stretches;
    // Is called once for each stretch, with its index, and never twice at once.
    std::function<void(size_t index, StretchProfile profile)> take;
    // If not null, gets the releases of all threads within `release_ranges`, sorted.
    std::vector<Release>* releases = nullptr;
    TimeRanges release_ranges;
};

void read_stretches(const Evidence& evidence, const StretchRequest& request);

}  // namespace luge::analysis
