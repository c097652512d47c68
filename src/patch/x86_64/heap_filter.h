// The code by which most calls of the C library's allocator pass their hooks by, while allocations are
// sampled; see runtime/heap/sampling.h. A hook would take longer than the call itself.
//
//     sub  %size, %fs:BYTES_TO_SAMPLE           for an allocation
//     jc   hook
//     cmpb $0, SAMPLED(sampled_index(%block))   for a release
//     jne  hook
//
// It changes the flags, %r10 and %r11, which mean nothing to the callers of an exported function.
#pragma once

#include "channel/heap.h"
#include "patch/x86_64/assembler.h"

namespace luge::patch {

// `to_hook` is where the hook's probe lies.
void write_heap_filter(Assembler& assembler, channel::HeapHook hook, uint32_t to_hook);

}  // namespace luge::patch
