// Decides which fragments are functions, and which are parts that a compiler moved out of one.
#pragma once

#include "patch/code_map.h"

namespace luge::patch {

// Sets each fragment's `owner`, and marks the targets of the branches between functions.
void assign_owners(CodeMap& map);

}  // namespace luge::patch
