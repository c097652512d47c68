// The calls that were only counted: how many lie in a selection, and on which paths.
//
// A counter only tells how many calls a thread made in an interval: not on which paths, nor when within the
// interval. The chosen calls, which are timed, tell both.
#pragma once

#include "analysis/profile/placement.h"

namespace luge::analysis {

class CountedCalls {
public:
    explicit CountedCalls(const Selection& selection);

    // By name: it has counted calls in the selection, or has lost its probes.
    const std::vector<bool>& is_counted() const { return is_counted_; }
    // By name: the filter's time range cuts through an interval in which its calls were counted.
    bool is_cut(NameId name) const { return at_edges_[name] > 0; }
    // By name: the calls in the intervals that lie wholly within the filter's time range.
    std::span<const uint64_t> whole() const { return inside_; }

    // Adds the counted calls to the tree's nodes. Returns, by name, how many are left because no path is
    // known.
    std::vector<uint64_t> place(const TimedPaths& paths, const Placement& placement, CallTree& tree) const;

private:
    std::vector<bool> is_counted_;
    std::vector<uint64_t> inside_;
    std::vector<uint64_t> at_edges_;
};

}  // namespace luge::analysis
