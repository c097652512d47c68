#include "analysis/profile/sampled_ways.h"

#include <algorithm>

namespace luge::analysis {

KnownPath::KnownPath(const TimedPaths& paths, const Samples& samples, const SampleGroup& group)
    : start(group.node) {
    std::vector<NameId> open;
    for (; !paths.is_top(start); start = paths.tree[start].parent) {
        timed.push_back(start);
        open.push_back(paths.name(start) | (paths.tree[start].name & kCountedCaller));
    }
    std::ranges::reverse(timed);
    std::ranges::reverse(open);
    steps = samples.path_of(*group.example, open);

    // The copy of a stack may end before its outer frames.
    const auto seen =
        std::ranges::find_if(steps, [](Samples::Step step) { return step.is_timed && step.is_sampled; });
    const auto unseen = std::count_if(steps.begin(), seen, [](Samples::Step step) { return step.is_timed; });
    if (unseen == 0) return;
    const auto known = seen != steps.end() ? unseen + 1 : unseen;
    start = timed[known - 1];
    timed.erase(timed.begin(), timed.begin() + known);
    steps.erase(steps.begin(), seen != steps.end() ? seen + 1 : steps.begin() + unseen);
}

NameId placed_name(const TimedPaths& paths, NodeId timed, NameId untimed_mark) {
    return (paths.tree[timed].name & ~kLinkFlags) | (paths.is_counted_caller(timed) ? untimed_mark : 0);
}

SampledWays::SampledWays(const TimedPaths& paths, const Samples& samples, std::span<const SampleGroup> groups,
                         NameId untimed_mark)
    : paths_(paths), untimed_mark_(untimed_mark), has_votes_(paths.tree.size()) {
    for (const SampleGroup& group : groups)
        if (group.example->owner == trace::CodeOwner::kProgram) count_votes({paths, samples, group}, group);
}

// The frame of a counted function votes too, for the nodes that the function's chosen calls would have there.
void SampledWays::count_votes(const KnownPath& path, const SampleGroup& group) {
    constexpr NodeId kNone = PathTree<TimedNode>::kRoot;
    NodeId route = routes_.child(routes_.kRoot, path.start);
    auto vote = [&](NodeId node, uint32_t way_length) {
        if (node == kNone) return;
        has_votes_[node] = true;
        std::vector<Vote>& votes = votes_[node];
        const auto same = std::ranges::find(votes, route, &Vote::route);
        Vote& sum = same != votes.end() ? *same : votes.emplace_back(route, way_length);
        sum.weight += group.weight;
        sum.samples += group.count;
    };
    NodeId caller = path.start;
    NodeId counted_caller = kNone;  // the node that the last step has under the caller
    uint32_t way_length = 0;
    auto timed = path.timed.begin();
    for (const Samples::Step& step : path.steps) {
        if (step.is_timed) {
            caller = *timed++;
            vote(caller, std::exchange(way_length, 0));
            counted_caller = kNone;
            route = routes_.child(route, placed_name(paths_, caller, untimed_mark_));
            continue;
        }
        if (way_length == 0) vote(paths_.tree.find(caller, step.name), 0);
        if (counted_caller != kNone) vote(paths_.tree.find(counted_caller, step.name), 0);
        vote(paths_.tree.find(caller, step.name | kUnknownCaller), way_length);
        counted_caller = paths_.tree.find(caller, step.name | kCountedCaller);
        vote(counted_caller, way_length++);
        route = routes_.child(route, step.name | untimed_mark_);
    }
}

std::span<const SampledWays::Vote> SampledWays::votes_for(NodeId timed) const {
    return has_votes_[timed] ? votes_.at(timed) : std::span<const Vote>();
}

std::vector<Way> SampledWays::ways_of(std::span<const Vote> votes) const {
    std::map<std::vector<NameId>, double> weights;
    double all = 0;
    for (const Vote& vote : votes) {
        std::vector<NameId> callers(vote.way_length);
        NodeId step = vote.route;
        for (size_t index = callers.size(); index-- > 0; step = routes_[step].parent)
            callers[index] = routes_[step].name & ~kNameFlags;
        weights[callers] += vote.weight;
        all += vote.weight;
    }
    std::vector<Way> ways;
    ways.reserve(weights.size());
    for (const auto& [callers, weight] : weights) ways.push_back({callers, weight / all});
    std::ranges::stable_sort(ways, std::greater(), &Way::share);
    return ways;
}

}  // namespace luge::analysis
