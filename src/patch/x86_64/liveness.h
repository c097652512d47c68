// What the counting code at a function's entry, and the filter at an exit, may overwrite.
//
// The calling convention is no guide: gcc's -fipa-ra keeps values in any register that a callee leaves alone,
// and assembly may do so with the flags. Only what the function itself overwrites unread is free.
#pragma once

#include <cstdint>
#include <span>

#include "binary/elf_file.h"
#include "patch/instruction.h"

namespace luge::patch {

struct DeadState {
    // One bit for each, by its number in instructions. Only caller-saved registers are ever listed.
    uint16_t registers;
    bool flags;
};

DeadState find_dead_state(const binary::ElfFile& file, uint32_t address);

// What the flags hold at an exit.
enum class ExitFlags : uint8_t {
    kLive,
    // An addition to the stack pointer set them last. So carry, zero, sign and overflow are clear, and the
    // other two tell only where the stack happens to lie.
    kClear,
    kDead,
};

ExitFlags find_exit_flags(const binary::ElfFile& file, std::span<const Instruction> code, uint32_t exit);

}  // namespace luge::patch
