// What a stub and the runtime agree on for an *increment*: an atomic addition that may be to one of the
// counters that Coz's macros ask for. Its stub has kIncrementHook before it, with the stack pointer at the
// address of the memory operand.
#pragma once

#include "channel/own_call.h"

namespace luge::channel {

inline constexpr uint32_t kIncrementHook = kLegacyCallHook - 1;

}  // namespace luge::channel
