// Works out where the probes of a module go. docs/probes.md explains how.
#pragma once

#include "binary/elf_file.h"
#include "patch/plan.h"

namespace luge::patch {

// Uses all cores, and gives the same plan every time. Safe from several threads.
Plan make_plan(const binary::ElfFile& file, const PlanOptions& options);

}  // namespace luge::patch
