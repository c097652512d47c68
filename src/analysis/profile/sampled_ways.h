// Tells by which untimed calls the samples reached each timed node.
#pragma once

#include "analysis/profile/hidden_callers.h"

namespace luge::analysis {

// The part of a sample's path that its stack covers: the steps below the timed node `start`.
struct KnownPath {
    KnownPath(const TimedPaths& paths, const Samples& samples, const SampleGroup& group);

    NodeId start;
    std::vector<Samples::Step> steps;
    std::vector<NodeId> timed;  // a node for each timed step
};

class SampledWays {
public:
    // A *route* is a known path. The outermost steps have the id of its start for a name, and the others the
    // name that they have in the profile's tree.
    struct Step {
        NodeId parent = 0;
        NameId name = 0;
    };
    // The samples that came to a timed node by one route.
    struct Vote {
        NodeId route;         // up to the node's caller
        uint32_t way_length;  // how many of its last steps lie below the node's parent
        double weight = 0;
        uint64_t samples = 0;
    };

    // Untimed steps get `untimed_mark` in their names.
    SampledWays(const TimedPaths& paths, const Samples& samples, std::span<const SampleGroup> groups,
                NameId untimed_mark);

    const PathTree<Step>& routes() const { return routes_; }
    std::span<const Vote> votes_for(NodeId timed) const;
    // The votes, whatever their routes above the node's parent. The commonest way comes first.
    std::vector<Way> ways_of(std::span<const Vote> votes) const;

private:
    void count_votes(const KnownPath& path, const SampleGroup& group);

    const TimedPaths& paths_;
    const NameId untimed_mark_;
    PathTree<Step> routes_;
    std::vector<bool> has_votes_;  // by timed node, as are the votes
    std::unordered_map<NodeId, std::vector<Vote>> votes_;
};

// The name of a timed node in the profile's tree.
NameId placed_name(const TimedPaths& paths, NodeId timed, NameId untimed_mark);

}  // namespace luge::analysis
