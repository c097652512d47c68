#include "analysis/call_tree.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

#include "analysis/samples.h"
#include "support/parallel.h"

namespace luge::analysis {
namespace {

using trace::Span;

// A worker's tree is merged into the shared one at this size, so that paths are not held once for each core.
constexpr size_t kWorkerNodes = 128 << 10;

// Returns the number of calls that were too deep.
uint64_t add_spans(CallTree& tree, std::span<const Span> spans, uint32_t levels) {
    uint64_t deeper_calls = 0;
    std::vector<NodeId> callers{CallTree::kRoot};  // by depth
    for (const Span& span : spans) {
        if (span.depth >= levels) {
            deeper_calls += span.begins_call;
            continue;
        }
        const NodeId caller = callers[span.depth];
        const NodeId id = tree.child(caller, span.name);
        if (span.depth + 1 == callers.size()) callers.emplace_back();
        callers[span.depth + 1] = id;
        const auto length = static_cast<uint64_t>(span.to - span.from);
        CallTree::Node& node = tree[id];
        node.calls += span.begins_call;
        node.total_ns += length;
        node.self_ns += length;
        tree[caller].self_ns -= length;
    }
    return deeper_calls;
}

// A phase that a helper function starts would otherwise count under that helper, and have its time elsewhere.
void count_on_longest_paths(std::span<Span> spans, std::span<const trace::Move> moves) {
    if (moves.empty()) return;
    std::vector<uint32_t> counted_in(spans.size());  // for each span, the longest one of its call so far
    std::iota(counted_in.begin(), counted_in.end(), 0);
    for (trace::Move move : moves) {
        Span& longest = spans[counted_in[move.from]];
        Span& next = spans[move.to];
        if (next.selected && next.to - next.from > longest.to - longest.from)
            std::swap(next.begins_call, longest.begins_call);
        else
            counted_in[move.to] = counted_in[move.from];
    }
}

void add_sums(CallTree::Node& to, const CallTree::Node& from) {
    to.calls += from.calls;
    to.total_ns += from.total_ns;
    to.self_ns += from.self_ns;
    to.samples += from.samples;
}

}  // namespace

NodeId CallTree::add(NodeId& slot, NodeId parent, NameId name) {
    const NodeId id = slot = nodes_.size();
    nodes_.push_back({parent, name});
    if (nodes_.size() * 2 > slots_.size()) {
        slots_.assign(slots_.size() * 2, kRoot);
        for (NodeId each = 1; each <= id; each++) slot_for(nodes_[each].parent, nodes_[each].name) = each;
    }
    return id;
}

void CallTree::merge(const CallTree& other) {
    std::vector<NodeId> ours(other.size(), kRoot);
    for (NodeId id = 1; id < other.size(); id++) {
        ours[id] = child(ours[other[id].parent], other[id].name);
        add_sums(nodes_[ours[id]], other[id]);
    }
}

void CallTree::walk(const std::function<void(NodeId, uint32_t)>& visit) const {
    // Sorting by parent puts siblings side by side.
    std::vector<NodeId> sorted(size() - 1);
    std::iota(sorted.begin(), sorted.end(), 1);
    std::ranges::sort(sorted, {}, [&](NodeId id) {
        return std::tuple(nodes_[id].parent, ~nodes_[id].total_ns, nodes_[id].name);
    });
    std::vector<uint32_t> first_child(size() + 1);
    for (NodeId id : sorted) first_child[nodes_[id].parent + 1]++;
    std::partial_sum(first_child.begin(), first_child.end(), first_child.begin());

    struct Siblings {
        uint32_t next;
        uint32_t end;
    };
    for (std::vector<Siblings> open{{0, first_child[1]}}; !open.empty();) {
        if (open.back().next == open.back().end) {
            open.pop_back();
            continue;
        }
        const NodeId id = sorted[open.back().next++];
        visit(id, open.size() - 1);
        open.push_back({first_child[id], first_child[id + 1]});
    }
}

BuiltTree build_call_tree(const Selection& selection, uint32_t levels, Samples samples) {
    std::optional<SampleMerger> merger;
    if (samples == Samples::kMerged && has_samples(selection)) merger.emplace(selection, levels);
    CallTree shared;
    std::mutex mutex;
    auto empty_into_shared = [&](CallTree& tree) {
        std::lock_guard lock(mutex);
        if (tree.size() > shared.size()) std::swap(tree, shared);
        shared.merge(std::exchange(tree, CallTree()));
    };
    std::vector<CallTree> trees(usable_cores());
    std::atomic<uint64_t> deeper_calls = 0;
    selection.for_each_block([&](const trace::BlockReader& reader, std::span<Span> spans, unsigned worker) {
        count_on_longest_paths(spans, reader.moves());
        spans = keep_selected(spans);
        deeper_calls += add_spans(trees[worker], spans, levels);
        if (merger) merger->add_within(trees[worker], reader.block(), spans);
        if (trees[worker].size() > kWorkerNodes) empty_into_shared(trees[worker]);
    });
    for (CallTree& tree : trees) empty_into_shared(tree);
    if (merger) merger->finish(shared);
    return {std::move(shared), deeper_calls};
}

CallTree callers_of(const CallTree& tree, std::span<const uint8_t> marked_names, uint32_t levels) {
    struct Outermost {
        NodeId id;
        uint32_t depth;
        CallTree::Node sums;
    };
    CallTree callers;
    std::vector<Outermost> open;  // on the current path, one for each marked name
    auto close_to = [&](uint32_t depth) {
        for (; !open.empty() && open.back().depth >= depth; open.pop_back()) {
            NodeId inverted = CallTree::kRoot;
            NodeId id = open.back().id;
            for (uint32_t level = 0; level < levels && id != CallTree::kRoot; level++, id = tree[id].parent) {
                inverted = callers.child(inverted, tree[id].name);
                add_sums(callers[inverted], open.back().sums);
            }
        }
    };
    tree.walk([&](NodeId id, uint32_t depth) {
        close_to(depth);
        const CallTree::Node& node = tree[id];
        if (!marked_names[node.name]) return;
        auto outermost =
            std::ranges::find(open, node.name, [](const Outermost& each) { return each.sums.name; });
        if (outermost == open.end()) {
            open.push_back({id, depth, node});
        } else {
            outermost->sums.calls += node.calls;
            outermost->sums.self_ns += node.self_ns;
        }
    });
    close_to(0);
    return callers;
}

FoldedTree fold_recursion(const CallTree& tree) {
    FoldedTree folded;
    std::vector<NodeId> ours(tree.size(), CallTree::kRoot);
    for (NodeId id = 1; id < tree.size(); id++) {
        CallTree::Node node = tree[id];
        if (node.parent != CallTree::kRoot && tree[node.parent].name == node.name) {
            ours[id] = ours[node.parent];
            node.total_ns = node.samples = 0;  // its caller has them
            folded.recursive_names.insert(node.name);
        } else {
            ours[id] = folded.tree.child(ours[node.parent], node.name);
        }
        add_sums(folded.tree[ours[id]], node);
    }
    return folded;
}

}  // namespace luge::analysis
