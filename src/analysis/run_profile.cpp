#include "analysis/run_profile.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"

namespace luge::analysis {
namespace {

// Half of a timed call's cost falls inside it, and half in its caller.
void take_out_probes(CallTree& tree, double cost_ns) {
    std::vector<uint64_t> halves(tree.size());
    for (NodeId id = 1; id < tree.size(); id++) {
        halves[id] += tree[id].calls;
        halves[tree[id].parent] += tree[id].calls;
    }
    for (NodeId id = 1; id < tree.size(); id++) {
        const double probes_ns = static_cast<double>(halves[id]) * cost_ns / 2;
        tree[id].self_ns -= static_cast<uint64_t>(std::min(probes_ns, static_cast<double>(tree[id].self_ns)));
    }
}

}  // namespace

RunProfile::RunProfile(const Selection& selection, std::span<const NameId> shared_ids, size_t names)
    : calls_(names), counted_calls_(names), counted_self_ns_(names) {
    const trace::Trace& trace = selection.trace();
    auto is_luges = [&](NameId name) { return trace.names[name].kind == trace::Kind::kLuge; };

    CallTree own = build_call_tree(selection).tree;
    take_out_probes(own, trace.timed_call_cost_ns());
    std::vector<NodeId> ours(own.size(), CallTree::kRoot);
    for (NodeId id = 1; id < own.size(); id++) {
        const CallTree::Node& node = own[id];
        ours[id] = ours[node.parent];
        if (is_luges(node.name)) continue;
        ours[id] = tree_.child(ours[id], shared_ids[node.name]);
        tree_[ours[id]].calls += node.calls;
        tree_[ours[id]].self_ns += node.self_ns;
        calls_[shared_ids[node.name]] += node.calls;
    }

    if (trace.count_blocks.empty() || selection.filter().looks_at_calls()) return;
    const std::vector<uint64_t> counted = selection.counted_calls();
    for (const NameStatistics& row : compute_statistics(selection).rows) {
        if (counted[row.name] == 0) continue;
        const NameId name = shared_ids[row.name];
        calls_[name] += counted[row.name];
        counted_calls_[name] += counted[row.name];
        if (row.timed_calls() > 0)
            counted_self_ns_[name] = counted_self_ns_[name].value_or(0) + row.counted_self_ns;
    }
}

std::optional<double> RunProfile::counted_call_ns(NameId name) const {
    if (!counted_self_ns_[name]) return std::nullopt;
    return static_cast<double>(*counted_self_ns_[name]) / static_cast<double>(counted_calls_[name]);
}

// The counted calls are taken to come the same ways as the timed ones. Their time lies with the nearest
// caller that was timed throughout, which cannot give more than it has.
void RunProfile::place_counted_calls(std::span<const double> call_ns) {
    std::vector<NodeId> giver(tree_.size(), CallTree::kRoot);
    std::vector<double> wanted(tree_.size());
    std::vector<double> asked(tree_.size());
    for (NodeId id = 1; id < tree_.size(); id++) {
        const CallTree::Node& node = tree_[id];
        const auto counted = static_cast<double>(counted_calls_[node.name]);
        giver[id] = counted > 0 ? giver[node.parent] : id;
        if (counted == 0 || node.calls == 0) continue;
        const double timed = static_cast<double>(calls_[node.name]) - counted;
        wanted[id] = call_ns[node.name] * counted * static_cast<double>(node.calls) / timed;
        asked[giver[id]] += wanted[id];
    }
    std::vector<double> granted(tree_.size(), 1);
    for (NodeId id = 1; id < tree_.size(); id++)
        if (asked[id] > 0) granted[id] = std::min(static_cast<double>(tree_[id].self_ns) / asked[id], 1.0);
    for (NodeId id = 1; id < tree_.size(); id++) {
        const auto moved = static_cast<uint64_t>(wanted[id] * granted[giver[id]]);
        tree_[id].self_ns += moved;
        tree_[giver[id]].self_ns -= std::min(moved, tree_[giver[id]].self_ns);
    }
}

std::vector<uint64_t> RunProfile::self_ns() const {
    std::vector<uint64_t> sums(calls_.size());
    for (NodeId id = 1; id < tree_.size(); id++) sums[tree_[id].name] += tree_[id].self_ns;
    return sums;
}

}  // namespace luge::analysis
