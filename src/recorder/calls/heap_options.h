// What `luge record --heap` is asked for.
#pragma once

#include <string>
#include <vector>

#include "channel/heap.h"

namespace luge::recorder {

// One function of the program's own allocator.
struct AllocatorSpec {
    std::string text;  // as it was typed
    std::string glob;
    channel::HeapHook hook;
};

// Reads `NAME(_, block, size)` and the like. Throws a UsageError.
AllocatorSpec parse_allocator_spec(const std::string& text);

struct HeapOptions {
    uint32_t interval = 0;  // see channel::Control::heap_interval
    std::vector<AllocatorSpec> allocators;
};

}  // namespace luge::recorder
