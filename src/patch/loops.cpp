// A loop is a set of basic blocks that all lead to each other. Without the edges back to where it is entered,
// such sets that remain within it are its inner loops. A jump backwards alone proves nothing, since compilers
// put rare code at a function's end.
#include "patch/loops.h"

#include <algorithm>
#include <deque>
#include <set>

#include "patch/x86_64/decoder.h"

namespace luge::patch {
namespace {

constexpr size_t kMostLoops = 4096;

using Blocks = std::vector<uint32_t>;  // indexes, sorted

struct BasicBlock {
    CodeRange code;
    Instruction last;
    Blocks next;
    Blocks previous;
};

std::vector<BasicBlock> read_blocks(const binary::ElfFile& file, CodeRange function) {
    std::vector<Instruction> instructions;
    std::set<uint32_t> starts{function.address};
    for (uint32_t address = function.address; address - function.address < function.size;) {
        const std::optional<Instruction> instruction = decode(file.bytes_at(address), address);
        if (!instruction) break;
        address = instructions.emplace_back(*instruction).end();
        if (instruction->is_direct_branch()) starts.insert(instruction->target);
        if (instruction->is_direct_branch() || !instruction->falls_through()) starts.insert(address);
    }
    std::vector<BasicBlock> blocks;
    bool is_reached = true;
    for (const Instruction& instruction : instructions) {
        if (!is_reached && instruction.is_filler()) continue;
        if (!is_reached || starts.contains(instruction.address))
            blocks.push_back({.code = {instruction.address, 0}, .last = instruction});
        blocks.back().code.size = instruction.end() - blocks.back().code.address;
        blocks.back().last = instruction;
        is_reached = instruction.falls_through();
    }
    return blocks;
}

void link(std::vector<BasicBlock>& blocks) {
    auto add_edge = [&](uint32_t from, uint32_t to) {
        blocks[from].next.push_back(to);
        blocks[to].previous.push_back(from);
    };
    for (uint32_t index = 0; index < blocks.size(); index++) {
        const Instruction& last = blocks[index].last;
        if (last.falls_through() && index + 1 < blocks.size()) add_edge(index, index + 1);
        const auto target = std::ranges::lower_bound(
            blocks, last.target, {}, [](const BasicBlock& block) { return block.code.address; });
        if (last.is_direct_branch() && target != blocks.end() && target->code.address == last.target)
            add_edge(index, target - blocks.begin());
    }
    // The cases of a `switch` are the blocks that nothing else leads to. One more block stands for its table.
    const uint32_t table = blocks.size();
    blocks.emplace_back();
    for (uint32_t index = 0; index < table; index++) {
        if (index > 0 && blocks[index].previous.empty()) add_edge(table, index);
        if (blocks[index].last.flow == Flow::kIndirectJump) add_edge(index, table);
    }
}

bool has(const Blocks& blocks, uint32_t block) { return std::ranges::binary_search(blocks, block); }

// Kosaraju's algorithm, for the sets among `region` that have a cycle.
std::vector<Blocks> find_cycles(const std::vector<BasicBlock>& blocks, const Blocks& region) {
    std::set<uint32_t> left(region.begin(), region.end());
    Blocks finished;
    while (!left.empty()) {
        for (std::vector<std::pair<uint32_t, size_t>> path{{left.extract(left.begin()).value(), 0}};
             !path.empty();) {
            const auto [block, edge] = path.back();
            if (path.back().second++ == blocks[block].next.size()) {
                finished.push_back(block);
                path.pop_back();
            } else if (left.erase(blocks[block].next[edge]) > 0) {
                path.emplace_back(blocks[block].next[edge], 0);
            }
        }
    }
    std::vector<Blocks> cycles;
    for (left.insert(region.begin(), region.end()); !finished.empty(); finished.pop_back()) {
        if (left.erase(finished.back()) == 0) continue;
        Blocks cycle{finished.back()};
        for (size_t index = 0; index < cycle.size(); index++)
            for (uint32_t previous : blocks[cycle[index]].previous)
                if (left.erase(previous) > 0) cycle.push_back(previous);
        std::ranges::sort(cycle);
        if (cycle.size() > 1 || std::ranges::count(blocks[cycle[0]].next, cycle[0]) > 0)
            cycles.push_back(std::move(cycle));
    }
    return cycles;
}

}  // namespace

std::vector<Loop> find_loops(const binary::ElfFile& file, CodeRange function) {
    std::vector<BasicBlock> blocks = read_blocks(file, function);
    link(blocks);
    Blocks all(blocks.size());
    for (uint32_t index = 0; index < all.size(); index++) all[index] = index;
    std::vector<Loop> loops;
    const std::vector<Blocks> outermost = find_cycles(blocks, all);
    for (std::deque<Blocks> cycles(outermost.begin(), outermost.end());
         !cycles.empty() && loops.size() < kMostLoops; cycles.pop_front()) {
        const Blocks cycle = cycles.front();
        auto is_outside = [&](uint32_t block) { return !has(cycle, block); };
        Blocks body = cycle;
        std::erase_if(body, [&](uint32_t block) {
            return block == 0 || std::ranges::any_of(blocks[block].previous, is_outside);
        });
        if (body.size() == cycle.size()) body.erase(body.begin());
        std::set<uint32_t> inner;
        for (Blocks& inner_cycle : find_cycles(blocks, body)) {
            inner.insert(inner_cycle.begin(), inner_cycle.end());
            cycles.push_back(std::move(inner_cycle));
        }
        Loop& loop = loops.emplace_back();
        for (uint32_t index : cycle) {
            const BasicBlock& block = blocks[index];
            if (block.code.size > 0) loop.code.push_back(block.code);
            if (block.last.flow == Flow::kBranch && !inner.contains(index) &&
                std::ranges::any_of(block.next, is_outside))
                loop.conditions.push_back(block.last.address);
        }
        if (loop.conditions.empty()) loop.conditions.push_back(blocks[cycle.front()].code.address);
    }
    return loops;
}

}  // namespace luge::patch
