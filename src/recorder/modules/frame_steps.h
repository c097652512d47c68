// Boils a module's `.eh_frame` down to the table by which a thread walks its own stack.
#pragma once

#include <vector>

#include "binary/elf_file.h"
#include "channel/heap.h"

namespace luge::recorder {

// By address.
std::vector<channel::FrameStepRow> read_frame_steps(const binary::ElfFile& file);

}  // namespace luge::recorder
