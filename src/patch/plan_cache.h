// Keeps plans between runs, in $XDG_CACHE_HOME/luge or ~/.cache/luge.
#pragma once

#include <memory>

#include "binary/elf_file.h"
#include "patch/plan.h"

namespace luge::patch {

template <typename T>
using StoredArray = std::span<const T>;

// A plan whose large arrays stay in the cache's file. To copy those of a compiler would double the time that
// its recording takes to start.
struct ReadyPlan : PlanIn<StoredArray> {
    std::shared_ptr<const void> storage;  // of the arrays
};

// The same plan as make_plan gives, whatever state the cache is in. Safe from several threads and processes.
ReadyPlan cached_plan(const binary::ElfFile& file, const PlanOptions& options);

}  // namespace luge::patch
