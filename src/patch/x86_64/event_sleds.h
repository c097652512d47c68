// Turns on the sleds of __xray_customevent and __xray_typedevent.
#pragma once

#include "patch/x86_64/assembler.h"

namespace luge::patch {

// Their stubs, with the changes that lead there as the part's only ones.
PlanPart plan_event_sleds(const binary::ElfFile& file);

}  // namespace luge::patch
