#include "analysis/rank_lag.h"

#include "analysis/name_search.h"
#include "analysis/profile/profile.h"

namespace luge::analysis {
namespace {

struct Sides {
    std::array<Nanos, 2> time{};  // on the slow rank and the fast one, without MPI
    std::array<uint64_t, 2> calls{};
    Nanos excess = 0;  // the sum of those differences in self time, here and below, that slow the slow rank
};

bool is_librarys(const trace::Name& name) {
    return name.kind == trace::Kind::kLibrary || name.kind == trace::Kind::kSample;
}

// Marks the outermost calls that make no MPI call and hardly do more than wait for events, as the threads do
// that an MPI library starts. They last as long as their rank, so they differ by chance.
std::vector<bool> find_helpers(const trace::Trace& trace, const CallTree& tree) {
    struct Below {
        double all_ns = 0;
        double idle_ns = 0;
        bool has_mpi = false;
    };
    constexpr double kIdleShare = 0.9;
    std::vector<Below> below(tree.size());
    std::vector<bool> is_helper(tree.size());
    for (NodeId id = tree.size(); id-- > 1;) {
        const CallTree::Node& node = tree[id];
        const trace::Name& name = trace.names[node.name];
        Below& own = below[id];
        own.all_ns += static_cast<double>(node.sums.self_ns);
        if (name.activity != trace::Activity::kSleep)
            own.idle_ns += static_cast<double>(node.sums.self.idle_ns);
        own.has_mpi |= name.kind == trace::Kind::kMpi;
        is_helper[id] = node.parent == CallTree::kRoot && !own.has_mpi &&
                        (is_librarys(name) || own.idle_ns > kIdleShare * own.all_ns);
        Below& parent = below[node.parent];
        parent = {parent.all_ns + own.all_ns, parent.idle_ns + own.idle_ns, parent.has_mpi || own.has_mpi};
    }
    return is_helper;
}

// Paths are merged into `both`, whose nodes index `sides`.
void add_rank(const trace::Trace& trace, Filter filter, int rank, size_t side, CallTree& both,
              std::vector<Sides>& sides) {
    filter.processes = {rank_pattern(rank)};
    const CallTree tree = build_profile(Selection(trace, std::move(filter))).tree;
    const std::vector<bool> is_helper = find_helpers(trace, tree);
    constexpr NodeId kLeftOut = UINT32_MAX;
    std::vector<NodeId> merged(tree.size(), CallTree::kRoot);
    for (NodeId id = 1; id < tree.size(); id++) {
        const CallTree::Node& node = tree[id];
        const bool is_left_out = merged[node.parent] == kLeftOut || is_helper[id] ||
                                 trace.names[node.name].kind == trace::Kind::kMpi;
        merged[id] = is_left_out ? kLeftOut : both.child(merged[node.parent], node.name);
        if (is_left_out) continue;
        sides.resize(both.size());
        sides[merged[id]].time[side] = static_cast<Nanos>(node.sums.self_ns);
        sides[merged[id]].calls[side] = node.sums.calls;
    }
}

}  // namespace

std::optional<RankLag> explain_lag(const trace::Trace& trace, const Filter& filter, int slow_rank,
                                   int fast_rank) {
    CallTree both;
    std::vector<Sides> sides(1);
    add_rank(trace, filter, slow_rank, 0, both, sides);
    add_rank(trace, filter, fast_rank, 1, both, sides);
    for (Sides& node : sides) node.excess = std::max<Nanos>(node.time[0] - node.time[1], 0);
    std::vector<NodeId> heaviest(both.size(), CallTree::kRoot);  // of each node's children
    for (NodeId id = both.size(); id-- > 1;) {
        const NodeId parent = both[id].parent;
        for (size_t side : {0, 1}) sides[parent].time[side] += sides[id].time[side];
        sides[parent].excess += sides[id].excess;
        if (heaviest[parent] == CallTree::kRoot || sides[id].excess > sides[heaviest[parent]].excess)
            heaviest[parent] = id;
    }
    // A library call, such as a sleep, says less than the function that makes it.
    NodeId found = heaviest[CallTree::kRoot];
    for (NodeId next = heaviest[found];
         next != CallTree::kRoot && 2 * sides[next].excess > sides[found].excess &&
         !is_librarys(trace.names[both[next].name]);
         next = heaviest[found])
        found = next;
    const Sides& lag = sides[found];
    if (found == CallTree::kRoot || lag.time[0] <= lag.time[1]) return std::nullopt;
    return RankLag{both[found].name, lag.time[0], lag.time[1], lag.calls[0], lag.calls[1]};
}

}  // namespace luge::analysis
