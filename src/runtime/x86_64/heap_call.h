// The routines of heap_call.S.
#pragma once

#include <cstddef>
#include <cstdint>

namespace luge::runtime {

inline constexpr size_t kStackArgumentBytes = 256;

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
