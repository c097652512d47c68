// Chooses the instructions that a function's counting stub has a copy of.
//
// A counted call that stays in the copy up to its exit costs one extra jump. One that goes back to the
// function's own code costs three, and the exit's filter. The copy ends at any call that the function makes,
// because a callee always returns to the function's own code.
#pragma once

#include <vector>

#include "patch/patch_sites.h"

namespace luge::patch {

// Indices of instructions, in order: those of the entry's patch site, and those on the nearby paths that
// reach an exit with no call and no loop. Wherever they fall through to another, the module's own code can be
// run.
std::vector<uint32_t> choose_counted_copy(const FunctionCode& function, const Placement& placement);

}  // namespace luge::patch
