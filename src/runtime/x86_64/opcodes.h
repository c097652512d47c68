// The encodings by which the runtime reads code that is in memory.
#pragma once

#include "runtime/bytes.h"

namespace luge::runtime {

inline constexpr uint8_t kCall = 0xe8;
inline constexpr uint8_t kJump = 0xe9;
inline constexpr uintptr_t kBranchSize = 5;  // of a kCall or a kJump
inline constexpr uint8_t kShortJump = 0xeb;
inline constexpr uint8_t kJumpIfRcxIsZero = 0xe3;
inline constexpr uint8_t kPushValue = 0x68;
inline constexpr uint8_t kIgnoredPrefix = 0x2e;
inline constexpr uint8_t kBoundPrefix = 0xf2;
inline constexpr uint16_t kCallThroughSlot = 0x15ff;
inline constexpr uint16_t kJumpThroughSlot = 0x25ff;
inline constexpr uint32_t kEndbr64 = 0xfa1e0ff3;

template <typename T>
T read(uintptr_t address) {
    return load<T>(reinterpret_cast<const void*>(address));
}

inline uintptr_t destination_of(uintptr_t branch) { return branch + kBranchSize + read<int32_t>(branch + 1); }

}  // namespace luge::runtime
