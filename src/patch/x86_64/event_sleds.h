// Turns on the sleds of __xray_customevent and __xray_typedevent.
#pragma once

#include "binary/sled_map.h"
#include "patch/x86_64/assembler.h"

namespace luge::patch {

bool is_known_event_sled(const binary::ElfFile& file, const binary::Sled& sled);

// Adds the stubs of all event sleds in the file to the whole plan, which has its moved sleds.
void write_event_sleds(const binary::ElfFile& file, bool is_running, PlanPart& whole);

}  // namespace luge::patch
