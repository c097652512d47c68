// Writes the stubs of one function, and the changes to the code that install, demote and remove its probes.
#pragma once

#include <functional>
#include <span>

#include "patch/patch_sites.h"
#include "patch/x86_64/assembler.h"

namespace luge::patch {

struct StubRequest {
    const FunctionCode& function;
    const Placement& placement;
    std::span<const Hook* const> hooks;
    bool traced;
    bool has_entry_probe;
    bool may_be_demoted;
    bool lends;
    // The index in the plan of the function that starts at an address.
    const std::function<uint32_t(uint32_t address)>& index_of;
    bool is_removable;
    bool lists_copies;
};

// Fills in the slices of changes, copies and fields. `planned.essential` and `has_sleds` must be set.
void write_stubs(const binary::ElfFile& file, const StubRequest& request, PlannedFunction& planned,
                 PlanPart& part);

}  // namespace luge::patch
