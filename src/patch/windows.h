// Makes room for the jumps to a function's stubs.
//
// A window is a run of instructions that is displaced into a stub, and whose first bytes become the way
// there. Control may enter it only at its start, unless the branches that lead further in are displaced as
// well.
#pragma once

#include <span>
#include <vector>

#include "patch/function_code.h"

namespace luge::patch {

struct Window {
    enum class Form : uint8_t {
        kJump,       // starts with a jump to the stub
        kCall,       // ends in a call, and becomes a call of the stub with the same return address
        kShortJump,  // starts with a short jump to an island, which jumps to the stub
        kDetached,   // stays as it is, because everything that leads to it is displaced
    };

    uint32_t first;  // indices of instructions
    uint32_t end;
    Form form;
    uint32_t island = 0;
    uint32_t hosted_bytes = 0;  // of islands, among its displaced bytes
};

// The instructions that must be displaced. Those that switch stacks always are.
struct Sites {
    bool entry = false;
    bool exits = false;
    std::span<const uint32_t> own_calls;  // each stays in place, and what leads to it is displaced
};

struct Placement {
    SkipReason failure = SkipReason::kNone;
    std::vector<Window> windows;       // in the order of the instructions
    std::vector<uint32_t> redirected;  // sorted instructions, whose branches go to their copy in a stub
    std::vector<uint32_t> guarded;     // those of them that indirect jumps lead to
    std::vector<uint32_t> own_calls;   // those of them that are own calls, of which some may have had no room
    std::vector<CodeRange> borrowed;   // padding

    const Window* window_with(uint32_t index) const;
    bool is_redirected(uint32_t index) const;
};

enum class Tactics : uint8_t {
    kInPlace,  // touch only the function's own bytes and padding, so threads may place different functions at
               // once
    kAll,
};

// A neighbour whose windows may hold islands, as a last resort. Its placement changes only on success.
struct Lender {
    const FunctionCode& function;
    Placement& placement;
};

// On success, the padding that the placement borrows is no longer spare.
Placement place_windows(CodeMap& map, const FunctionCode& function, Sites sites, Tactics tactics,
                        const Lender* lender = nullptr);

}  // namespace luge::patch
