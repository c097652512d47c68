// Puts the parts of divided time into the tree of a run's profile.
#pragma once

#include "analysis/profile/placement.h"

namespace luge::analysis {

class CallTreeSink final : public TimeSink {
public:
    CallTreeSink(const trace::Trace& trace, Placement& placement, CallTree& tree)
        : trace_(trace), placement_(placement), tree_(tree) {}

    // Sets the traits of the tracks whose time is credited next.
    void set_traits(TrackTraits traits) { traits_ = traits; }
    // Adds the sampling errors of untimed nodes to their totals. Call it after the totals have been added up,
    // since a timed caller's total is measured and must not inherit these errors.
    void add_errors_of_untimed_totals();
    void add_untimed_variance(NodeId node, double variance) { untimed_variances_[node] += variance; }

    Spot spot_of(const SampleGroup& group) override { return placement_.of_sample(group); }
    NodeId unattributed_under(NodeId node) override { return tree_.child(node, trace_.unattributed); }
    void credit(NodeId node, trace::ThreadState state, double time_ns) override;
    void credit_luge(NodeId node, double time_ns, double variance) override;
    void mark_beside_stub(NodeId node, double time_ns) override;
    void add_own_variance(NodeId node, double variance) override;
    void add_samples(NodeId node, const SampleGroup& group, double variance) override;

private:
    const trace::Trace& trace_;
    Placement& placement_;
    CallTree& tree_;
    TrackTraits traits_;
    std::unordered_map<NodeId, double> untimed_variances_;
};

}  // namespace luge::analysis
