// Draws a call tree as one SVG file, with the outermost calls on top. Without its script it is still a
// picture.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/call_tree.h"
#include "support/output.h"

namespace luge::formats {

struct FrameLook {
    std::string name;
    std::string details;
    std::string colour;
};

struct FlameGraph {
    std::string title;
    const analysis::CallTree& tree;
    std::vector<uint64_t> sizes;  // by node, with its callees
    std::function<FrameLook(analysis::NodeId)> look;
};

// Adds the values of each node's callees to its own.
template <typename Value>
std::vector<Value> with_callees(const analysis::CallTree& tree, std::vector<Value> own) {
    for (analysis::NodeId id = tree.size() - 1; id != analysis::CallTree::kRoot; id--)
        own[tree[id].parent] += own[id];
    return own;
}

// Adds a remark if frames were left out.
void draw(const FlameGraph& graph, Output& output, std::vector<std::string>& remarks);

}  // namespace luge::formats
