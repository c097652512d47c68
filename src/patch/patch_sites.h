// Makes room for the jumps to a function's stubs.
//
// A probe point is an instruction that needs a probe, such as a `ret`. Many are shorter than a jump. So each
// lies in a patch site: a run of instructions that is displaced into a stub, and overwritten with a jump to
// that stub. Control may enter a site only at its start, unless the branches that lead further in are
// displaced as well.
#pragma once

#include <span>
#include <vector>

#include "patch/function_code.h"

namespace luge::patch {

struct PatchSite {
    enum class Form : uint8_t {
        kJump,       // starts with a jump to the stub
        kCall,       // ends in a call, and becomes a call of the stub with the same return address
        kShortJump,  // starts with a short jump to an island, which jumps to the stub
        kDetached,   // stays as it is, because everything that leads to it is displaced
    };

    uint32_t first;  // [first, end) are indices in FunctionCode::code
    uint32_t end;
    Form form;
    uint32_t island = 0;        // its address, for kShortJump
    uint32_t hosted_bytes = 0;  // how many of its displaced bytes hold other sites' islands
};

// Which instructions of a function need a probe. Those that switch stacks and moved sleds always do.
struct ProbePoints {
    bool entry = false;
    bool exits = false;
    std::span<const uint32_t> own_calls;   // each stays in place, and what leads to it is displaced
    std::span<const uint32_t> increments;  // see channel/increment.h
};

// The patch sites of one function. Instructions are given by their index in FunctionCode::code.
struct Placement {
    SkipReason failure = SkipReason::kNone;
    std::vector<PatchSite> sites;      // in the order of the instructions
    std::vector<uint32_t> redirected;  // sorted; branches to these instructions go to their copies in a stub
    std::vector<uint32_t> guarded;     // the redirected returns that indirect jumps lead to
    std::vector<uint32_t> own_calls;   // the own calls that had room for their hook; also redirected
    std::vector<uint32_t> increments;  // those that had room for their hook
    std::vector<CodeRange> borrowed;   // the padding that the sites and their islands take

    const PatchSite* site_with(uint32_t index) const;
    bool is_redirected(uint32_t index) const;
};

enum class Tactics : uint8_t {
    kInPlace,  // only the function's own bytes and padding, so threads may work on several functions at once
    kAll,      // also islands, which may take a neighbour's padding, and moved branches
};

// A neighbour whose patch sites may hold islands, as a last resort. Its placement changes only on success.
struct Lender {
    const FunctionCode& function;
    Placement& placement;
};

// Covers each probe point with a patch site. On success, the padding that the sites take is no longer spare.
Placement place_patch_sites(CodeMap& map, const FunctionCode& function, ProbePoints points, Tactics tactics,
                            const Lender* lender = nullptr);

}  // namespace luge::patch
