// The hooks at an allocator's functions, and at those that map memory.
#pragma once

#include "channel/heap.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

void before_heap_call(uint32_t hook, SavedRegisters& registers);
void after_heap_call(const SavedRegisters& registers);

}  // namespace luge::runtime
