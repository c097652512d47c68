// A *helper* is a function that a wrapper needs, and that the wrapped function's module may not export. A
// hook before the wrapper's own holds its address in the file.
#pragma once

#include <cstdint>

namespace luge::channel {

inline constexpr uint32_t kHelperHook = 1 << 29;
inline constexpr uint32_t kMaxHelperAddress = (1 << 28) - 1;

constexpr bool is_helper_hook(uint32_t hook) { return (hook & ~kMaxHelperAddress) == kHelperHook; }

}  // namespace luge::channel
