#include "analysis/profile/unsampled_time.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

namespace luge::analysis {
namespace {

// Each part adds nodes to the tree, and a compiler has millions of paths. So a part that is less than one in
// this many joins its caller's.
constexpr uint64_t kMostParts = 30'000;
// A part is split among its function's stacks in pieces of at least this share of a sample's time.
constexpr double kLeastPiece = 0.125;
// Makes the choice of a piece's place independent of that of its stack.
constexpr double kPlacesApart = 1009;

// A number between 0 and 1 for each node. It follows from the path alone, since ids differ between readings.
std::vector<float> random_by_path(const TimedPaths& paths) {
    std::vector<uint64_t> hashes(paths.tree.size());
    std::vector<float> random(paths.tree.size());
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        const uint64_t step = paths.tree[id].name;
        hashes[id] = XXH3_64bits_withSeed(&step, sizeof step, hashes[paths.tree[id].parent]);
        random[id] = std::ldexp(static_cast<float>(hashes[id] >> 41) + 0.5F, -23);
    }
    return random;
}

}  // namespace

void UnsampledTime::add(NodeId timed, const Member& member) {
    const auto running_ns = static_cast<uint64_t>(std::llround(member.unsampled_ns));
    parts_[timed].running_ns += running_ns;
    parts_[timed].waiting_ns += std::llround(member.unsampled_waiting_ns);
    parts_[timed].timed = timed;
    all_ns_ += running_ns;
}

void UnsampledTime::credit(std::span<const SampleGroup> groups, const std::vector<bool>& is_counted) {
    if (all_ns_ == 0) return;
    const std::vector<float> random = random_by_path(paths_);
    join_small_parts(random);
    find_stacks(groups, is_counted);
    sink_.set_traits({.is_thread = true, .has_states = true});
    const double period_ns = mean_period(groups);
    for (NodeId id = 1; id < parts_.size(); id++)
        if (parts_[id].timed != 0) credit_part(parts_[id], random[id], period_ns);
}

// Each of the joined nodes has a chance in proportion to its time. No time leaves a call that --where chose.
void UnsampledTime::join_small_parts(std::span<const float> random) {
    for (Part& part : parts_) {
        if (part.running_ns + part.waiting_ns == 0) part = {};
        if (part.timed != 0) part.lot = -std::log(random[part.timed]) / static_cast<float>(part.running_ns);
    }
    for (NodeId id = parts_.size(); id-- > 1;) {
        const TimedNode& node = paths_.tree[id];
        if (parts_[id].timed == 0 ||
            (parts_[id].running_ns + parts_[id].waiting_ns) * kMostParts >= all_ns_ ||
            paths_.is_top(node.parent) || (node.name & kMatched) != 0)
            continue;
        const Part small = std::exchange(parts_[id], {});
        Part& joined = parts_[node.parent];
        const Part& winner = joined.timed == 0 || small.lot < joined.lot ? small : joined;
        joined = {joined.running_ns + small.running_ns, joined.waiting_ns + small.waiting_ns, winner.timed,
                  winner.lot};
    }
}

void UnsampledTime::find_stacks(std::span<const SampleGroup> groups, const std::vector<bool>& is_counted) {
    std::unordered_map<NameId, WeightedStacks> sampled;
    std::unordered_map<NameId, WeightedStacks> counted;
    for (const Part& part : parts_)
        if (part.timed != 0) sampled.try_emplace(paths_.name(part.timed));
    for (const SampleGroup& group : groups) {
        const Sample& sample = *group.example;
        const auto stacks = paths_.is_top(group.node) ? sampled.end() : sampled.find(paths_.name(group.node));
        if (stacks == sampled.end() || sample.owner != trace::CodeOwner::kProgram ||
            !trace::is_on_cpu(sample.state))
            continue;
        Spot spot = placement_.of_sample(group);
        NodeId caller = spot.node;
        for (; !spot.untimed.empty() && spot.untimed.back() == caller; spot.untimed.pop_back())
            caller = tree_[caller].parent;
        if (!spot.is_own)
            stacks->second[{names_between({{Place{caller}}}, spot.node), sample.state}] += group.weight;
    }
    for (NodeId id = 1; id < paths_.tree.size(); id++) {
        const NodeId caller = paths_.timed_parent(id);
        if (paths_.is_top(id) || paths_.is_top(caller) || !is_counted[paths_.name(id)] ||
            paths_.tree[id].calls == 0)
            continue;
        const auto stacks = sampled.find(paths_.name(caller));
        if (stacks == sampled.end() || !stacks->second.empty()) continue;
        counted[paths_.name(caller)][{names_between(placement_.places_of(caller), placement_.of_path(id)),
                                      trace::ThreadState::kUser}] +=
            static_cast<double>(paths_.all_calls(id));
    }
    for (const auto& [name, stacks] : sampled) {
        double sum = 0;
        for (const auto& [stack, weight] : stacks.empty() ? counted[name] : stacks)
            stacks_[name].emplace_back(sum += weight, stack);
    }
}

std::vector<NameId> UnsampledTime::names_between(std::span<const Place> callers, NodeId callee) const {
    std::vector<NameId> names;
    for (; callee != tree_.kRoot && std::ranges::count(callers, callee, &Place::node) == 0;
         callee = tree_[callee].parent)
        names.push_back(tree_[callee].name & ~kNameFlags);
    std::ranges::reverse(names);
    return names;
}

// The pieces go to stacks that are evenly spaced by weight.
void UnsampledTime::credit_part(const Part& part, double random, double period_ns) {
    const auto& stacks = stacks_[paths_.name(part.timed)];
    const auto pieces = static_cast<uint64_t>(
        std::max(static_cast<double>(part.running_ns) / (kLeastPiece * period_ns), 1.0));
    uint64_t running_left = part.running_ns;
    uint64_t waiting_left = part.waiting_ns;
    for (uint64_t left = pieces; left > 0; left--) {
        const uint64_t running_ns = running_left / left;
        const uint64_t waiting_ns = waiting_left / left;
        running_left -= running_ns;
        waiting_left -= waiting_ns;
        const double at = (static_cast<double>(left) - random) / static_cast<double>(pieces);
        const auto& [names, state] = stack_at(stacks, at);
        const double variance = period_ns * static_cast<double>(running_ns);
        NodeId node = place_at(placement_.places_of(part.timed), std::fmod(at * kPlacesApart, 1));
        for (NameId name : names) {
            node = placement_.untimed(node, name);
            sink_.add_untimed_variance(node, variance);
        }
        sink_.credit(node, state, static_cast<double>(running_ns));
        sink_.credit(node, trace::ThreadState::kWaiting, static_cast<double>(waiting_ns));
        sink_.add_own_variance(node, variance);
    }
}

NodeId UnsampledTime::place_at(std::span<const Place> places, double share) {
    for (const Place& place : places)
        if ((share -= place.share) < 0) return place.node;
    return places.front().node;
}

// If nothing is known of a function's callees, the time stays its own.
const UnsampledTime::Stack& UnsampledTime::stack_at(std::span<const SummedStack> stacks, double share) {
    static const Stack kOwn{{}, trace::ThreadState::kUser};
    return stacks.empty()
               ? kOwn
               : std::ranges::lower_bound(stacks, share * stacks.back().first, {}, &SummedStack::first)
                     ->second;
}

}  // namespace luge::analysis
