// In a stripped file a cold part has an unwind entry like any function. It gives itself away by starting with
// a frame, or by how it is reached. A wrong guess can misplace a call in the trace, but harms no program.
#include "patch/ownership.h"

#include <algorithm>

namespace luge::patch {
namespace {

struct Edge {
    uint32_t to;  // `to` and `from` are indices of fragments
    uint32_t from;
    uint32_t target;
    Flow flow;
};

std::vector<Edge> find_edges(const CodeMap& map) {
    std::vector<Edge> edges;
    for (uint32_t from = 0; from < map.fragments().size(); from++) {
        const Fragment& fragment = map.fragments()[from];
        auto add = [&](uint32_t target, Flow flow) {
            if (!fragment.contains(target)) edges.push_back({map.fragment_at(target), from, target, flow});
        };
        for (const Instruction& instruction : fragment.instructions)
            if (instruction.is_direct_branch()) add(instruction.target, instruction.flow);
        for (uint32_t target : fragment.indirect_targets) add(target, Flow::kIndirectJump);
    }
    std::ranges::stable_sort(edges, {}, &Edge::to);
    return edges;
}

// Of the fragments that branch to this one, the one just before it in the unwind table, since gcc describes a
// cold part right after its function. Otherwise the only one that branches to it directly, or kNowhere.
uint32_t likely_parent(const CodeMap& map, const Fragment& fragment, std::span<const Edge> incoming) {
    uint32_t parent = kNowhere;
    bool several = false;
    for (const Edge& edge : incoming) {
        if (map.fragments()[edge.from].address == fragment.described_after) return edge.from;
        // A table can be read too far, so its entries alone prove nothing.
        if (edge.flow == Flow::kIndirectJump) continue;
        several = several || (parent != kNowhere && parent != edge.from);
        parent = edge.from;
    }
    return several ? kNowhere : parent;
}

bool is_part_of(const CodeMap& map, const Fragment& fragment, uint32_t parent_index,
                std::span<const Edge> incoming) {
    if (map.has(fragment.address, kCalled)) return false;
    if (fragment.name == Fragment::Name::kColdPart || !fragment.starts_like_function) return true;
    if (map.has(fragment.address, kPointedAt)) return false;

    const Fragment& parent = map.fragments()[parent_index];
    bool moved_out = fragment.described_after == parent.address && fragment.address < parent.address;
    bool not_a_tail_call = std::ranges::any_of(incoming, [&](const Edge& edge) {
        return edge.from == parent_index && edge.flow != Flow::kIndirectJump &&
               edge.target != fragment.address;
    });
    bool jumps_back = std::ranges::any_of(fragment.instructions, [&](const Instruction& instruction) {
        return instruction.is_direct_branch() && instruction.target != parent.address &&
               parent.contains(instruction.target);
    });
    return moved_out || not_a_tail_call || jumps_back;
}

std::span<const Edge> edges_to(std::span<const Edge> edges, uint32_t index) {
    return std::ranges::equal_range(edges, index, {}, &Edge::to);
}

// A fragment in a cycle of parents is its own root.
uint32_t root_of(std::span<const uint32_t> parents, uint32_t index) {
    constexpr int kLongestChain = 4096;
    uint32_t root = index;
    for (int step = 0; step < kLongestChain && parents[root] != kNowhere; step++) root = parents[root];
    return parents[root] == kNowhere ? root : index;
}

// With a section for each basic block, a block may be reached from several others, in a cycle, or by an
// exception. Its unwind entry then follows that of another block of its function.
void adopt_blocks(const CodeMap& map, std::span<const Edge> edges, std::vector<uint32_t>& parents) {
    for (uint32_t index = 0; index < parents.size(); index++) {
        const Fragment& fragment = map.fragments()[index];
        const uint32_t before = map.fragment_at(fragment.described_after);
        if (root_of(parents, index) != index || before == kNowhere || map.has(fragment.address, kCalled) ||
            (fragment.starts_like_function && fragment.name != Fragment::Name::kColdPart))
            continue;
        const uint32_t root = root_of(parents, before);
        const bool is_reached = fragment.name == Fragment::Name::kColdPart ||
                                std::ranges::any_of(edges_to(edges, index), [&](const Edge& edge) {
                                    return root_of(parents, edge.from) == root;
                                });
        if (root != index && is_reached && !edges_to(edges, index).empty()) parents[index] = root;
    }
}

}  // namespace

void assign_owners(CodeMap& map) {
    std::vector<Fragment>& fragments = map.fragments();
    std::vector<Edge> edges = find_edges(map);

    std::vector<uint32_t> parents(fragments.size(), kNowhere);
    for (uint32_t index = 0; index < fragments.size(); index++) {
        const std::span<const Edge> incoming = edges_to(edges, index);
        uint32_t parent = likely_parent(map, fragments[index], incoming);
        if (parent != kNowhere && is_part_of(map, fragments[index], parent, incoming))
            parents[index] = parent;
    }
    adopt_blocks(map, edges, parents);
    for (uint32_t index = 0; index < fragments.size(); index++)
        fragments[index].owner = root_of(parents, index);

    for (const Edge& edge : edges) {
        if (edge.to != kNowhere && fragments[edge.to].owner == fragments[edge.from].owner) continue;
        map.mark(edge.target, kEntered);
        if (edge.to != kNowhere && !map.has(edge.target, kInstruction) &&
            fragments[edge.from].flaw == SkipReason::kNone)
            fragments[edge.to].flaw = SkipReason::kOverlapping;
    }
}

}  // namespace luge::patch
