// Reads the profiles of many stretches at once.
#pragma once

#include <functional>
#include <vector>

#include "analysis/why/evidence.h"
#include "analysis/why/stretch_profile.h"

namespace luge::analysis {

// A call that may have ended another thread's wait.
struct Release {
    trace::ProcessId process;
    uint64_t object;
    Nanos time;
    trace::TrackId track;

    auto operator<=>(const Release&) const = default;  // NOLINT(modernize-use-nullptr)
};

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
