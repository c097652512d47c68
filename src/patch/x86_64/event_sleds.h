// Turns on the sleds of __xray_customevent and __xray_typedevent.
#pragma once

#include "patch/x86_64/assembler.h"

namespace luge::patch {

// The stubs of all event sleds in the file. The part's changes are the jumps from the sleds to those stubs.
PlanPart plan_event_sleds(const binary::ElfFile& file, bool is_running);

}  // namespace luge::patch
