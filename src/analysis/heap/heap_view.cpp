#include "analysis/heap/heap_view.h"

#include <algorithm>

namespace luge::analysis {
namespace {

// What keeps growing has risen several times, also lately, and has given little back. That holds for a table
// that doubles, and not for one that is filled at the start. Programs may clean up in their last quarter.
uint64_t growth_of(const HeapHistory& history) {
    constexpr size_t kSteps = std::tuple_size_v<HeapHistory> - 1;
    constexpr size_t kLeastRises = 3;
    constexpr uint64_t kMostOverDip = 10;
    const size_t top = history.rend() - std::max_element(history.rbegin(), history.rend()) - 1;
    size_t rises = 0;
    size_t last_rise = 0;
    uint64_t highest = history[0];
    for (size_t step = 1; step <= top; step++) {
        if (history[step] + history[top] / kMostOverDip < highest) return 0;
        if (history[step] <= highest) continue;
        highest = history[step];
        rises++;
        last_rise = step;
    }
    // What was there early on may be the usual level, about which the rest varies by chance.
    const bool is_gradual =
        history[top] - history[kSteps / 4] > history[top] / kMostOverDip || last_rise == rises;
    const bool grows = top >= kSteps * 3 / 4 && rises >= kLeastRises && last_rise > kSteps / 2 && is_gradual;
    return grows ? history[top] - history[0] : 0;
}

// Finds an entry's row in a tree that is upside down.
NodeId group_of(const HeapProfile& profile, NodeId node, const HeapGrouping& grouping,
                PathTree<HeapNode>& groups) {
    auto is_standard = [&](NodeId id) { return profile.frames[profile.tree[id].name].is_standard; };
    NodeId group = 0;
    uint32_t depth = 0;
    bool hides = false;
    if (grouping.hides_standard) {
        NodeId called = 0;
        NodeId own = node;
        for (; own != 0 && is_standard(own); own = profile.tree[own].parent) called = own;
        hides = own != 0;
        if (hides && called != 0) group = groups.child(group, profile.tree[called].name);
    }
    for (; node != 0 && depth < grouping.depth; node = profile.tree[node].parent) {
        if (hides && is_standard(node)) continue;
        group = groups.child(group, profile.tree[node].name);
        depth++;
    }
    return group;
}

}  // namespace

std::optional<HeapMeasure> parse_heap_measure(std::string_view word) {
    const auto* found = std::ranges::find(kHeapMeasures, word);
    return found != kHeapMeasures.end()
               ? std::optional(static_cast<HeapMeasure>(found - kHeapMeasures.begin()))
               : std::nullopt;
}

HeapAmount HeapView::amount_of(const trace::HeapSums& sums) const {
    switch (measure) {
        case HeapMeasure::kPeak:
            return sums.at_peak;
        case HeapMeasure::kLive:
            return profile.until ? sums.live : (HeapAmount(sums.live) += sums.left) += sums.leaked;
        case HeapMeasure::kLeaks:
            return sums.leaked;
        case HeapMeasure::kAllocations:
        case HeapMeasure::kBytes:
            return sums.allocated;
        case HeapMeasure::kTemporary:
            return sums.temporary;
        case HeapMeasure::kFailures:
            return sums.failed;
        case HeapMeasure::kGrowth:
            break;
    }
    return {};
}

HeapRanking rank_paths(const HeapView& view, const HeapGrouping& grouping) {
    const HeapProfile& profile = view.profile;
    const bool is_growth = view.measure == HeapMeasure::kGrowth;
    PathTree<HeapNode> groups;
    std::unordered_map<NodeId, HeapRow> rows;
    for (const HeapEntry& entry : profile.entries) {
        if ((is_growth ? entry.history == HeapEntry::kNoHistory : view.amount_of(entry.sums).is_zero()) ||
            (grouping.process && entry.process != grouping.process))
            continue;
        HeapRow& row = rows[group_of(profile, entry.node, grouping, groups)];
        row.amount += view.amount_of(entry.sums);
        row.sums.add(entry.sums);
        if (is_growth)
            std::ranges::transform(row.history, profile.histories[entry.history], row.history.begin(),
                                   std::plus());
    }
    HeapRanking ranking;
    std::vector<std::pair<NodeId, HeapRow*>> order;
    for (auto& [group, row] : rows) {
        if (is_growth) row.amount.bytes = growth_of(row.history);
        if (!row.amount.is_zero()) order.emplace_back(group, &row);
        ranking.total += row.amount;
    }
    std::ranges::sort(order, {}, [&](const auto& ranked) {
        return std::tuple(~view.weight_of(ranked.second->amount), ~ranked.second->amount.bytes, ranked.first);
    });
    ranking.left_out = order.size() - std::min<uint64_t>(order.size(), grouping.most_rows);
    order.resize(order.size() - ranking.left_out);
    for (auto [group, row] : order) {
        for (; group != 0; group = groups[group].parent) row->frames.push_back(groups[group].name);
        std::ranges::reverse(row->frames);
        ranking.rows.push_back(std::move(*row));
    }
    return ranking;
}

CallTree as_call_tree(const HeapView& view) {
    const HeapProfile& profile = view.profile;
    std::vector<HeapAmount> own(profile.tree.size());
    for (const HeapEntry& entry : profile.entries) own[entry.node] += view.amount_of(entry.sums);
    std::vector<bool> is_needed(own.size());
    for (NodeId id = own.size() - 1; id != 0; id--)
        if (is_needed[id] || !own[id].is_zero()) is_needed[id] = is_needed[profile.tree[id].parent] = true;
    CallTree tree;
    std::vector<NodeId> nodes(own.size());
    for (NodeId id = 1; id < own.size(); id++) {
        if (!is_needed[id]) continue;
        nodes[id] = tree.child(nodes[profile.tree[id].parent], profile.frames[profile.tree[id].name].name);
        tree[nodes[id]].sums.calls += own[id].blocks();
        tree[nodes[id]].sums.self_ns += view.weight_of(own[id]);
    }
    for (NodeId id = tree.size() - 1; id != CallTree::kRoot; id--)
        tree[tree[id].parent].sums.total_ns += tree[id].sums.total_ns += tree[id].sums.self_ns;
    return tree;
}

}  // namespace luge::analysis
