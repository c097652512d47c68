// The hooks at functions that serve an allocator, and have no block of their own. Neither has a size.
#pragma once

#include "channel/heap.h"

namespace luge::channel {

// It gets memory from the system, so what it maps is a part of the allocator's call.
inline constexpr HeapHook kSuppliesAllocator{.is_own = true};
// An `operator new` asks for the new-handler only when it has failed.
inline constexpr HeapHook kGivesNewHandler{};

}  // namespace luge::channel
