#include "analysis/call_tree.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace luge::analysis {
namespace {

uint64_t error_of(float variance, const TimeSplit& split) {
    const double by_chance_ns = 2 * std::sqrt(static_cast<double>(variance));
    return static_cast<uint64_t>(
        std::min(std::hypot(by_chance_ns, static_cast<double>(split.beside_stubs_ns)), 1e18));
}

}  // namespace

void CallSums::add_own(const CallSums& more) {
    calls += more.calls;
    counted_calls += more.counted_calls;
    calls_variance += more.calls_variance;
    self_ns += more.self_ns;
    self.add(more.self);
    self_variance += more.self_variance;
    if (more.events) events.edit().add_own(*more.events);
    if (more.origins) std::ranges::copy(more.origins->own, std::back_inserter(origins.edit().own));
}

void CallSums::add_total(const CallSums& more) {
    total_ns += more.total_ns;
    luge_ns += more.luge_ns;
    samples += more.samples;
    total.add(more.total);
    total_variance += more.total_variance;
    if (more.events) events.edit().add_total(*more.events);
    if (more.origins) std::ranges::copy(more.origins->total, std::back_inserter(origins.edit().total));
}

uint64_t CallSums::self_error_ns() const { return error_of(self_variance, self); }
uint64_t CallSums::total_error_ns() const { return error_of(total_variance, total); }
uint64_t CallSums::calls_error() const { return error_of(calls_variance, {}); }

bool CallSums::has_rough_calls() const { return counted_calls > 0 || calls_error() > 0; }

void CallTree::walk(const std::function<void(NodeId, uint32_t)>& visit) const {
    const CallTree& nodes = *this;
    std::vector<uint32_t> first_child(size() + 1);
    for (NodeId id = 1; id < size(); id++) first_child[nodes[id].parent]++;
    std::partial_sum(first_child.begin(), first_child.end(), first_child.begin());
    std::vector<NodeId> children(size() - 1);  // siblings lie side by side
    for (NodeId id = 1; id < size(); id++) children[--first_child[nodes[id].parent]] = id;

    auto sorted_children = [&](NodeId id) {
        const std::span siblings(children.begin() + first_child[id], children.begin() + first_child[id + 1]);
        std::ranges::sort(siblings, {}, [&](NodeId each) {
            return std::pair(~nodes[each].sums.total_ns, nodes[each].name);
        });
        return siblings;
    };
    for (std::vector<std::span<NodeId>> open{sorted_children(kRoot)}; !open.empty();) {
        if (open.back().empty()) {
            open.pop_back();
            continue;
        }
        const NodeId id = open.back().front();
        open.back() = open.back().subspan(1);
        visit(id, open.size() - 1);
        open.push_back(sorted_children(id));
    }
}

std::vector<uint64_t> CallTree::hidden_times() const {
    std::vector<uint64_t> hidden(size());
    for (NodeId id = 1; id < size(); id++) {
        const CallNode& node = (*this)[id];
        hidden[id] = node.sums.total_ns - node.sums.self_ns;
        if (node.parent != kRoot) hidden[node.parent] -= node.sums.total_ns;
    }
    return hidden;
}

CallTree cut_to_depth(CallTree tree, uint32_t levels) {
    if (levels >= tree.size()) return tree;
    CallTree cut;
    cut[CallTree::kRoot].sums = tree[CallTree::kRoot].sums;
    std::vector<uint32_t> depths(tree.size());
    std::vector<NodeId> ours(tree.size(), CallTree::kRoot);
    for (NodeId id = 1; id < tree.size(); id++) {
        depths[id] = depths[tree[id].parent] + 1;
        if (depths[id] > levels) continue;
        ours[id] = cut.child(ours[tree[id].parent], tree[id].name);
        cut[ours[id]].sums = tree[id].sums;
    }
    return cut;
}

CallTree callers_of(const CallTree& tree, std::span<const uint8_t> marked_names, uint32_t levels) {
    struct Outermost {
        NodeId id;
        NameId name;
        uint32_t depth;
        CallSums sums;
    };
    CallTree callers;
    std::vector<Outermost> open;  // on the current path, one for each marked name
    auto close_to = [&](uint32_t depth) {
        for (; !open.empty() && open.back().depth >= depth; open.pop_back()) {
            NodeId inverted = CallTree::kRoot;
            NodeId id = open.back().id;
            callers[inverted].sums.add(open.back().sums);
            for (uint32_t level = 0; level < levels && id != CallTree::kRoot; level++, id = tree[id].parent) {
                inverted = callers.child(inverted, tree[id].name);
                callers[inverted].sums.add(open.back().sums);
            }
        }
    };
    tree.walk([&](NodeId id, uint32_t depth) {
        close_to(depth);
        const CallNode& node = tree[id];
        if (!marked_names[node.name]) return;
        if (auto outermost = std::ranges::find(open, node.name, &Outermost::name); outermost != open.end())
            outermost->sums.add_own(node.sums);
        else
            open.push_back({id, node.name, depth, node.sums});
    });
    close_to(0);
    return callers;
}

FoldedTree fold_recursion(const CallTree& tree) {
    FoldedTree folded;
    folded.tree[CallTree::kRoot].sums = tree[CallTree::kRoot].sums;
    std::vector<NodeId> ours(tree.size(), CallTree::kRoot);
    for (NodeId id = 1; id < tree.size(); id++) {
        const CallNode& node = tree[id];
        if (node.parent != CallTree::kRoot && tree[node.parent].name == node.name) {
            ours[id] = ours[node.parent];
            folded.tree[ours[id]].sums.add_own(node.sums);
            folded.recursive_names.insert(node.name);
        } else {
            ours[id] = folded.tree.child(ours[node.parent], node.name);
            folded.tree[ours[id]].sums.add(node.sums);
        }
    }
    return folded;
}

}  // namespace luge::analysis
