#include "analysis/profile/placement.h"

#include <algorithm>

namespace luge::analysis {

Placement::Placement(const TimedPaths& paths, const Samples& samples, std::span<const SampleGroup> groups,
                     const HiddenCallers& hidden, bool hides_untimed, CallTree& tree)
    : paths_(paths),
      samples_(samples),
      untimed_mark_(hides_untimed ? kTooShort : 0),
      tree_(tree),
      placed_(paths.tree.size(), CallTree::kRoot) {
    for (const SampleGroup& group : groups)
        if (group.example->owner == trace::CodeOwner::kProgram) count_votes(group);

    // A block may reach beyond the filter's time range, so some paths have neither calls nor time.
    std::vector<bool> is_used(paths.tree.size());
    size_t used = 0;
    for (NodeId id = paths.tree.size(); id-- > 1;) {
        if (paths.tree[id].calls == 0 && paths.tree[id].total_ns == 0 && !is_used[id]) continue;
        is_used[id] = is_used[paths.tree[id].parent] = true;
        used++;
    }
    std::vector<bool> has_votes(paths.tree.size());
    for (const auto& [id, votes] : votes_) has_votes[id] = true;
    tree_.reserve(used + used / 8 + groups.size());
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        if (!is_used[id] || paths.is_top(id)) continue;
        NodeId caller = placed_[paths.tree[id].parent];
        if (has_votes[id])
            caller = along(caller, std::ranges::max(votes_[id], {}, &Vote::weight).way);
        else
            for (NameId name : hidden.above(id)) caller = untimed(caller, name);
        placed_[id] = tree_.child(caller, paths.tree[id].name);
    }
}

Placement::KnownPath Placement::known_path(const SampleGroup& group) const {
    KnownPath path{group.node};
    std::vector<NameId> open;
    for (; !paths_.is_top(path.start); path.start = paths_.tree[path.start].parent) {
        path.timed.push_back(path.start);
        open.push_back(paths_.name(path.start));
    }
    std::ranges::reverse(path.timed);
    std::ranges::reverse(open);
    path.steps = samples_.path_of(*group.example, open);

    // The copy of a stack may end before its outer frames.
    const auto seen =
        std::ranges::find_if(path.steps, [](Samples::Step step) { return step.is_timed && step.is_sampled; });
    const auto unseen =
        std::count_if(path.steps.begin(), seen, [](Samples::Step step) { return step.is_timed; });
    if (unseen == 0) return path;
    const auto known = seen != path.steps.end() ? unseen + 1 : unseen;
    path.start = path.timed[known - 1];
    path.timed.erase(path.timed.begin(), path.timed.begin() + known);
    path.steps.erase(path.steps.begin(), seen != path.steps.end() ? seen + 1 : path.steps.begin() + unseen);
    return path;
}

// A sample votes for the way that it took to each timed node. The frame of a counted function votes too,
// since the chosen calls of that function have a timed node.
void Placement::count_votes(const SampleGroup& group) {
    const KnownPath path = known_path(group);
    NodeId caller = path.start;
    NodeId way = ways_.kRoot;
    auto timed = path.timed.begin();
    for (const Samples::Step& step : path.steps) {
        const NodeId node = step.is_timed ? *timed++ : paths_.tree.find(caller, step.name);
        if (node != paths_.tree.kRoot) {
            std::vector<Vote>& votes = votes_[node];
            const auto same = std::ranges::find(votes, way, &Vote::way);
            (same != votes.end() ? *same : votes.emplace_back(Vote{way, 0})).weight += group.weight;
        }
        caller = step.is_timed ? node : caller;
        way = step.is_timed ? ways_.kRoot : ways_.child(way, step.name);
    }
}

NodeId Placement::along(NodeId from, NodeId way) {
    std::vector<NameId> names;
    for (; way != ways_.kRoot; way = ways_[way].parent) names.push_back(ways_[way].name);
    for (; !names.empty(); names.pop_back()) from = untimed(from, names.back());
    return from;
}

std::vector<std::pair<NodeId, double>> Placement::all_of_path(NodeId timed) {
    const auto votes = votes_.find(timed);
    if (votes == votes_.end()) return {{placed_[timed], 1}};
    double all = 0;
    for (const Vote& vote : votes->second) all += vote.weight;
    std::vector<std::pair<NodeId, double>> nodes;
    const TimedNode& node = paths_.tree[timed];
    for (const Vote& vote : votes->second)
        nodes.emplace_back(tree_.child(along(placed_[node.parent], vote.way), node.name), vote.weight / all);
    return nodes;
}

Spot Placement::of_sample(const SampleGroup& group) {
    const KnownPath path = known_path(group);
    Spot spot{placed_[path.start], path.steps.empty() || path.steps.back().is_timed};
    auto timed = path.timed.begin();
    for (const Samples::Step& step : path.steps) {
        spot.node = step.is_timed ? tree_.child(spot.node, paths_.tree[*timed++].name)
                                  : untimed(spot.node, step.name);
        if (!step.is_timed) spot.untimed.push_back(spot.node);
    }
    return spot;
}

}  // namespace luge::analysis
