// A tree of call paths, which finds a node by its parent and its name.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/model.h"

namespace luge::analysis {

using NodeId = uint32_t;

// A Node has a `parent` and a `name`, and whatever is summed for the path.
template <typename PathNode>
class PathTree {
public:
    using Node = PathNode;

    // The parent of the outermost calls. It is no call itself.
    static constexpr NodeId kRoot = 0;

    // Finds or adds a node. A parent's id is always smaller than its children's.
    NodeId child(NodeId parent, trace::NameId name) {
        NodeId& slot = slots_[slot_for(parent, name)];
        return slot != kRoot ? slot : add(slot, parent, name);
    }
    // Returns kRoot if the parent has no such child.
    NodeId find(NodeId parent, trace::NameId name) const { return slots_[slot_for(parent, name)]; }
    void reserve(size_t nodes) {
        nodes_.reserve(nodes);
        make_slots_for(nodes);
    }

    Node& operator[](NodeId id) { return nodes_[id]; }
    const Node& operator[](NodeId id) const { return nodes_[id]; }
    // The number of nodes, including the root.
    size_t size() const { return nodes_.size(); }

private:
    // Open addressing over node ids takes a few bytes a node, where a standard map would double the tree.
    size_t slot_for(NodeId parent, trace::NameId name) const {
        constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
        for (size_t at = ((uint64_t{name} << 32 | parent) * kGoldenRatio) >> 32;; at++) {
            const NodeId id = slots_[at & mask_];
            if (id == kRoot || (nodes_[id].parent == parent && nodes_[id].name == name)) return at & mask_;
        }
    }

    [[gnu::noinline]] NodeId add(NodeId& slot, NodeId parent, trace::NameId name) {
        const NodeId id = slot = nodes_.size();
        nodes_.push_back({.parent = parent, .name = name});
        make_slots_for(nodes_.size());
        return id;
    }

    void make_slots_for(size_t nodes) {
        if (nodes * 2 <= slots_.size()) return;
        while (nodes * 2 > mask_ + 1) mask_ = mask_ * 2 + 1;
        slots_.assign(mask_ + 1, kRoot);
        for (NodeId id = 1; id < nodes_.size(); id++)
            slots_[slot_for(nodes_[id].parent, nodes_[id].name)] = id;
    }

    std::vector<Node> nodes_{1};
    size_t mask_ = 63;
    std::vector<NodeId> slots_ = std::vector<NodeId>(mask_ + 1);
};

}  // namespace luge::analysis
