// Divides the measured time of timed calls in the shares of their samples: among their own code, the callees
// that were not timed, the kernel and Luge. The profile of a run and that of a single call both come from
// here.
#pragma once

#include "analysis/profile/timed_paths.h"

namespace luge::analysis {

// The time of one timed path, outside its timed callees.
struct Member {
    NodeId node = 0;  // in the sink's tree
    std::span<const SampleGroup> groups;
    double running_ns = 0;
    double blocked_ns = 0;
    double waiting_ns = 0;
    double probes_ns = 0;  // a part of running_ns, by the mean cost of a call
    // Set by divide_time() if the member has no sample, and credited to nothing: its time in untimed callees.
    double unsampled_ns = 0;
    double unsampled_waiting_ns = 0;
};

// Where some samples lie in a tree of call paths.
struct Spot {
    NodeId node = 0;
    bool is_own = false;          // it is the timed call's own code, and no callee's
    std::vector<NodeId> untimed;  // the nodes on its path that only the samples tell of
};

// The tree that takes the parts. A variance is in square nanoseconds.
class TimeSink {
public:
    virtual ~TimeSink() = default;

    virtual Spot spot_of(const SampleGroup& group) = 0;
    // The node for time in a node's callees that no sample has found.
    virtual NodeId unattributed_under(NodeId node) = 0;
    virtual void credit(NodeId node, trace::ThreadState state, double time_ns) = 0;
    virtual void credit_luge(NodeId node, double time_ns, double variance) = 0;
    // For a part of what has been credited.
    virtual void mark_beside_stub(NodeId /*node*/, double /*time_ns*/) {}
    virtual void add_own_variance(NodeId /*node*/, double /*variance*/) {}
    // Is called for each node in Spot::untimed.
    virtual void add_samples(NodeId /*node*/, const SampleGroup& /*group*/, double /*variance*/) {}
};

struct PoolTraits {
    bool is_split = false;       // the members say how long they were blocked and waited for a CPU
    bool has_states = false;     // samples tell where a thread was blocked, and where it ran Luge's code
    bool hides_callees = false;  // the members call counted functions
    bool blocks = false;         // the members usually block; used where no sample tells
};

// Each member keeps its time. All samples together tell Luge's share of it, and the shares of a member that
// has none.
void divide_time(std::span<Member> members, PoolTraits traits, TimeSink& sink);
// Nothing measures the time outside all timed calls, so each sample stands for its weight.
void credit_outside_calls(std::span<const SampleGroup> groups, NodeId root, TimeSink& sink);

}  // namespace luge::analysis
