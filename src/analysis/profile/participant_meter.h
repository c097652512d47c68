// Measures some tracks on the nodes of the profile of all. The figures are only good for their proportions.
#pragma once

#include <mutex>

#include "analysis/profile/placement.h"

namespace luge::analysis {

// What is kept of the making of a profile, to find the node of any timed path and any sample.
struct ProfileMap {
    ProfileMap(const Selection& selection, Samples&& all_samples, TimedPaths&& paths,
               std::span<const SampleGroup> groups, Placement& placement);
    void add_nodes(const CallTree& tree);

    // What all the samples on the CPU say of a timed path, for a participant that has few of its own.
    struct Shares {
        double programs = 1;  // beside Luge's stubs
        double own = 1;       // of the program's time
    };
    struct Node {
        NodeId parent = 0;
        bool is_in_parent = true;  // or else its time is Luge's
        float idle_share = 0;      // of its blocked time
    };

    const Selection& selection;
    std::mutex mutex;  // for adding stored sums to the samples
    std::optional<Samples> samples;
    std::optional<PathReader> reader;
    const double period_ns;
    PathTree<TimedNode> timed;
    Places places;
    std::map<std::pair<NodeId, NodeId>, NodeId> spots;  // by timed path and stack
    std::unordered_map<NodeId, Shares> shares;          // by timed path
    std::vector<Node> nodes;                            // of the profile
    std::unordered_map<NameId, NodeId> counted_nodes;   // by name, where it has most counted calls
    struct Blocks {
        std::vector<const trace::Block*> events;
        std::vector<const trace::Block*> sums;
        std::vector<const trace::Block*> counts;
    };
    std::vector<Blocks> blocks;  // by track
};

struct NodeFigures {
    NodeId node = 0;
    double self_ns = 0;
    double total_ns = 0;
    double calls = 0;
};

// Has only the nodes on which the tracks have anything. Safe from several threads.
std::vector<NodeFigures> measure_tracks(ProfileMap& map, std::span<const trace::TrackId> tracks,
                                        bool without_idle_time);

}  // namespace luge::analysis
