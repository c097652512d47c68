// Functions of the C library that are watched only because they can give a thread another thread pointer.
#pragma once

#include <cstdint>

namespace luge::channel {

// In place of a Hook.
inline constexpr uint32_t kCloneHook = 1 << 20;
inline constexpr uint32_t kArchPrctlHook = kCloneHook + 1;

}  // namespace luge::channel
