// The opcodes, the sizes and the reach of the instructions that lead to a stub.
#pragma once

#include <cstdint>

namespace luge::patch {

inline constexpr uint8_t kCallOpcode = 0xe8;
inline constexpr uint8_t kJumpOpcode = 0xe9;
inline constexpr uint8_t kShortJumpOpcode = 0xeb;

inline constexpr uint32_t kJumpSize = 5;  // a call's too
inline constexpr uint32_t kShortJumpSize = 2;
inline constexpr uint32_t kShortJumpBack = 128;  // from its end
inline constexpr uint32_t kShortJumpForward = 127;
inline constexpr uint32_t kLongestInstruction = 15;
inline constexpr uint32_t kCacheLine = 64;

constexpr bool in_one_line(uint32_t address, uint32_t size) {
    return address % kCacheLine + size <= kCacheLine;
}

}  // namespace luge::patch
