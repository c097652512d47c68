// Keeps plans between runs, in $XDG_CACHE_HOME/luge or ~/.cache/luge.
#pragma once

#include "binary/elf_file.h"
#include "patch/plan.h"

namespace luge::patch {

// The same plan as make_plan gives, whatever state the cache is in. Safe from several threads and processes.
Plan cached_plan(const binary::ElfFile& file, const PlanOptions& options);

}  // namespace luge::patch
