// Gives XRay's runtime copies of its sleds to patch, so that it and Luge both see every call; see
// channel::MovedSled.
#pragma once

#include "binary/sled_map.h"
#include "patch/code_map.h"
#include "patch/x86_64/assembler.h"

namespace luge::patch {

// Returns the sleds to move, and marks their instructions. They are all or none, since XRay's runtime makes
// all memory from its first sled to its last writable.
std::vector<binary::Sled> choose_moved_sleds(CodeMap& map);

// Adds the copies to the whole plan, which has its functions' stubs, and links the jumps to them.
void write_moved_sleds(const binary::ElfFile& file, std::span<const binary::Sled> sleds, PlanPart& whole);

}  // namespace luge::patch
