// Tells a loop that only waits for another thread from one that does work.
#pragma once

#include "binary/elf_file.h"

namespace luge::patch {

// Whether the instruction lies in a short loop that tells the processor that it spins, or that changes
// nothing and so can be ended only by another thread.
bool is_in_spin_loop(const binary::ElfFile& file, uint32_t address);

}  // namespace luge::patch
