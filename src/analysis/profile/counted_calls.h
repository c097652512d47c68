// The calls that were only counted: how many lie in a selection, and on which paths.
//
// A counter tells neither where nor, within a stretch of time, when its calls were. The calls that were
// chosen from them to be timed tell both.
#pragma once

#include "analysis/profile/placement.h"

namespace luge::analysis {

class CountedCalls {
public:
    explicit CountedCalls(const Selection& selection);

    // By name: it has counted calls in the selection, or has lost its probes.
    const std::vector<bool>& is_counted() const { return is_counted_; }
    // By name: the time window cuts through a stretch in which its calls were counted.
    bool is_cut(NameId name) const { return at_edges_[name] > 0; }
    // By name: the calls in the stretches that the window does not cut.
    std::span<const uint64_t> whole() const { return inside_; }

    // Adds them to the tree's calls. Returns, by name, those for which no path is known.
    std::vector<uint64_t> place(const TimedPaths& paths, Placement& placement, CallTree& tree) const;

private:
    std::vector<bool> is_counted_;
    std::vector<uint64_t> inside_;
    std::vector<uint64_t> at_edges_;
};

}  // namespace luge::analysis
