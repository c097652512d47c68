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
    // Is called once for each, with its index, and never twice at once.
    std::function<void(size_t index, StretchProfile profile)> take;
    // If it is not null, it gets the releases of all threads within these windows, sorted.
    std::vector<Release>* releases = nullptr;
    Windows release_windows;
};

void read_stretches(const Evidence& evidence, const StretchRequest& request);

}  // namespace luge::analysis
