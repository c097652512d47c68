// One function with all its parts: how control moves through it, and where it leaves.
#pragma once

#include <span>
#include <vector>

#include "patch/code_map.h"

namespace luge::patch {

struct FunctionCode {
    // The code of one of its fragments.
    struct Piece {
        CodeRange range;
        uint32_t first;  // [first, end) are indices in `code`
        uint32_t end;
    };

    std::vector<Piece> pieces;  // the first has the entry
    std::vector<Instruction> code;
    uint32_t entry = 0;  // the instruction before which the entry probe goes
    bool certainly_called = false;
    bool switches_stacks = false;
    SkipReason flaw = SkipReason::kNone;         // why none of its bytes may be changed
    SkipReason untraceable = SkipReason::kNone;  // why entry and exit probes would give a wrong trace

    uint32_t address() const { return pieces.front().range.address; }
    bool contains(uint32_t at) const;
    // The index of the instruction that starts at an address, or kNowhere.
    uint32_t index_at(uint32_t at) const;
    // The index that a direct branch leads to, or kNowhere. A branch to the first byte leads to `entry`.
    uint32_t destination_of(const Instruction& branch) const;
};

// Takes the instructions out of the fragments, whose first has the entry, and marks the padding in and after
// them as spare. Threads may analyse different functions at once.
FunctionCode analyse_function(CodeMap& map, std::span<const uint32_t> fragments);

}  // namespace luge::patch
