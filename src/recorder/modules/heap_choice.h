// The functions that --heap hooks, in whichever modules have them.
#pragma once

#include "recorder/modules/selection.h"

namespace luge::recorder {

// Returns the hooks for a module, and notes in `choice` what --allocator has matched.
std::vector<patch::Hook> heap_hooks(const HeapOptions& options, const binary::ElfFile& file,
                                    ModuleChoice& choice);

}  // namespace luge::recorder
