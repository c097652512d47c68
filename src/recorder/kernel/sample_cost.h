// What one of the kernel's samples costs the thread that it interrupts: a microsecond or two on real
// hardware, and ten times as much in some virtual machines.
#pragma once

#include <cstdint>

namespace luge::recorder {

// Has the calling thread sampled for about a millisecond. Returns 0 if it cannot be.
int64_t measure_sample_cost(uint32_t stack_bytes);

}  // namespace luge::recorder
