// Where the time went, by call path.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <vector>

#include "analysis/selection.h"

namespace luge::analysis {

using NodeId = uint32_t;

class CallTree {
public:
    struct Node {
        NodeId parent = 0;
        NameId name = 0;
        uint64_t calls = 0;
        uint64_t total_ns = 0;
        uint64_t self_ns = 0;
        uint64_t samples = 0;  // a sampled frame has these, and no calls
    };
    // The parent of the outermost calls. It is no call itself.
    static constexpr NodeId kRoot = 0;

    // Finds or adds a node. A parent's id is always smaller than its children's.
    NodeId child(NodeId parent, NameId name) {
        NodeId& slot = slot_for(parent, name);
        return slot != kRoot ? slot : add(slot, parent, name);
    }
    void merge(const CallTree& other);

    Node& operator[](NodeId id) { return nodes_[id]; }
    const Node& operator[](NodeId id) const { return nodes_[id]; }
    // With the root.
    size_t size() const { return nodes_.size(); }

    // Visits every node but the root, each before its children, and siblings by falling total time. The
    // outermost calls have depth 0.
    void walk(const std::function<void(NodeId id, uint32_t depth)>& visit) const;

private:
    // Open addressing over node ids takes a few bytes a node, where a standard map would double the tree.
    NodeId& slot_for(NodeId parent, NameId name) {
        constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
        for (size_t at = ((uint64_t{name} << 32 | parent) * kGoldenRatio) >> 32;; at++) {
            NodeId& slot = slots_[at & (slots_.size() - 1)];
            if (slot == kRoot || (nodes_[slot].parent == parent && nodes_[slot].name == name)) return slot;
        }
    }
    NodeId add(NodeId& slot, NodeId parent, NameId name);

    std::vector<Node> nodes_{1};
    std::vector<NodeId> slots_ = std::vector<NodeId>(64);
};

struct BuiltTree {
    CallTree tree;
    uint64_t deeper_calls = 0;  // left out for their depth; their time stays with their callers
};

enum class Samples : uint8_t { kLeftOut, kMerged };

// A selected call hangs under its nearest selected caller. Only `levels` levels are kept.
BuiltTree build_call_tree(const Selection& selection, uint32_t levels = UINT32_MAX,
                          Samples samples = Samples::kLeftOut);

struct FoldedTree {
    CallTree tree;
    std::set<NameId> recursive_names;
};

// Makes one node of a function and its calls of itself.
FoldedTree fold_recursion(const CallTree& tree);

// The tree upside down. Its outermost nodes are the marked names, and a node's children are its callers, each
// with the calls and time of the marked name that came that way. A recursive call counts with the outermost.
CallTree callers_of(const CallTree& tree, std::span<const uint8_t> marked_names,
                    uint32_t levels = UINT32_MAX);

}  // namespace luge::analysis
