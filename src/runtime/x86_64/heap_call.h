// The routines of heap_call.S.
#pragma once

#include <cstddef>
#include <cstdint>

#include "channel/heap.h"

namespace luge::runtime {

inline constexpr size_t kStackArgumentBytes = 256;

// What the hook at the entry leaves for heap_call.S and for the hook at the exit, below the return address.
struct HeapCall {
    uintptr_t function;
    uintptr_t frame_pointer;
    uint64_t size;
    uintptr_t released;  // what was sent as Action::kResize, or 0
    uintptr_t first_argument;
    uint32_t hook;
    channel::HeapPool pool;
    bool is_chosen;           // by a filter in the stub
    bool has_failed;          // and has turned to the new-handler, so the calls within it are their own
    uintptr_t latest_within;  // the block of the latest of those
};

extern "C" {
[[gnu::visibility("hidden")]] void luge_heap_call();
// Also passes on kStackArgumentBytes of arguments on the stack.
[[gnu::visibility("hidden")]] void luge_heap_call_with_arguments();
[[gnu::visibility("hidden")]] extern const char luge_after_heap_call[];
[[gnu::visibility("hidden")]] extern const char luge_after_heap_call_with_arguments[];
}

inline bool returns_to_heap_call(uintptr_t address) {
    return address == reinterpret_cast<uintptr_t>(luge_after_heap_call) ||
           address == reinterpret_cast<uintptr_t>(luge_after_heap_call_with_arguments);
}

// Keeps the processor from reading the clock before it has done all that comes earlier.
inline void finish_earlier_instructions() { asm volatile("lfence" : : : "memory"); }

}  // namespace luge::runtime
