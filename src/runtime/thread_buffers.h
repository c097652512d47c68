// Maps and unmaps the parts of a thread's buffer. Signals must be blocked.
#pragma once

#include "runtime/thread.h"

namespace luge::runtime {

bool map_head(ThreadSlot& slot, uint32_t page);
// Where offset 0 of the segment lies. Null if it cannot be mapped.
uint8_t* map_segment(ThreadSlot& slot, uint32_t segment);
void unmap_buffer(ThreadSlot& slot);

// The child of a fork inherits the mappings of the launcher's buffers, but not the slots that know of them.
void unmap_inherited_buffers();
void forget_inherited_buffers();

}  // namespace luge::runtime
