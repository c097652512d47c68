// Hands out the counters that Coz's macros add to, and turns each addition into an event.
#pragma once

#include <cstdint>

namespace luge::runtime {

// Does nothing unless the address is that of such a counter.
void before_increment(uintptr_t address);

}  // namespace luge::runtime
