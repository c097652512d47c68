// Gives timed paths and samples their nodes in the profile's tree.
//
// A timed path lacks the callers that were only counted, or not traced at all. Samples show those, and the
// run of them that leads from one timed call to the next is called its *way*. A timed path is placed by the
// way that its samples took most often, or without any, by the one that the numbers of calls suggest.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/profile/hidden_callers.h"
#include "analysis/profile/time_division.h"

namespace luge::analysis {

class Placement {
public:
    // With `hides_untimed`, the frames that only samples have are marked kTooShort.
    Placement(const TimedPaths& paths, const Samples& samples, std::span<const SampleGroup> groups,
              const HiddenCallers& hidden, bool hides_untimed, CallTree& tree);

    // A timed path's node in the profile's tree, or the root if the path has neither calls nor time.
    NodeId of_path(NodeId timed) const { return placed_[timed]; }
    // A node for each way by which samples reached the timed path, with that way's share of the samples.
    std::vector<std::pair<NodeId, double>> all_of_path(NodeId timed);

    Spot of_sample(const SampleGroup& group);
    // The node for calls that were not timed.
    NodeId untimed(NodeId caller, NameId name) { return tree_.child(caller, name | untimed_mark_); }

private:
    struct Frame {
        NodeId parent = 0;
        NameId name = 0;
    };
    struct Vote {
        NodeId way;  // in ways_
        double weight;
    };
    // The part of a sample's path that its stack covers: the steps below the timed node `start`.
    struct KnownPath {
        NodeId start;
        std::vector<Samples::Step> steps;
        std::vector<NodeId> timed;  // a node for each timed step
    };

    KnownPath known_path(const SampleGroup& group) const;
    void count_votes(const SampleGroup& group);
    NodeId along(NodeId from, NodeId way);

    const TimedPaths& paths_;
    const Samples& samples_;
    const NameId untimed_mark_;
    CallTree& tree_;
    PathTree<Frame> ways_;
    std::unordered_map<NodeId, std::vector<Vote>> votes_;  // by timed node
    std::vector<NodeId> placed_;
};

}  // namespace luge::analysis
