// Divides the time of some timed paths in the shares of their samples, and credits it to the profile's tree.
#pragma once

#include "analysis/profile/placement.h"

namespace luge::analysis {

// The time of one timed path, outside its timed callees.
struct Member {
    NodeId node;
    std::span<const SampleGroup> groups;
    double running_ns = 0;
    double blocked_ns = 0;
    double waiting_ns = 0;
    double probes_ns = 0;  // a part of running_ns, by the mean cost of a call
};

struct TimeDivision {
    // The members pool their samples. `hides_callees` says that they call counted functions.
    void add_pool(std::span<Member> members, TrackTraits traits, const trace::Name& name, bool hides_callees);
    // Nothing measures the time outside all timed calls, so each sample stands for its weight.
    void add_outside_calls(std::span<const SampleGroup> groups, TrackTraits traits);

    const trace::Trace& trace;
    Placement& placement;
    CallTree& tree;
    // What samples add to a node's total and to no caller's, since a timed caller's total is measured.
    std::unordered_map<NodeId, double> untimed_variances;
};

}  // namespace luge::analysis
