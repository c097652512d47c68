// Finds the functions that are missing from a stack, since they have left by tail calls.
//
// A call instruction names its callee. If the next frame is another function's, the callee's direct jumps
// tell how the thread got there.
#pragma once

#include <functional>

#include "recorder/modules/loaded_module.h"

namespace luge::recorder {

struct TailCallSearch {
    const LoadedModule& module;
    // The extent of the function that starts at an address, if one does.
    std::function<std::optional<patch::CodeRange>(uint32_t)> function_from;
    // Whether a call or a jump to this address of the module leads straight to the next frame's function.
    std::function<bool(uint32_t)> arrives;
};

// Where the direct call that ends with the byte at `site` goes; or nothing for any other call.
std::optional<uint32_t> callee_of(const LoadedModule& module, uint32_t site);

// An address in each missing function, outermost first. It lies in the jump, if only one way leads on.
std::vector<uint32_t> find_tail_calls(const TailCallSearch& search, uint32_t callee);

}  // namespace luge::recorder
