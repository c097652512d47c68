// What the counting code at a function's entry may overwrite.
//
// The calling convention is no guide: gcc's -fipa-ra keeps values in any register that a callee leaves alone,
// and assembly may do so with the flags. Only what the function itself overwrites unread is free.
#pragma once

#include <cstdint>

#include "binary/elf_file.h"

namespace luge::patch {

struct DeadState {
    uint16_t
        registers;  // one bit for each, by its number in instructions; only those that a callee need not save
    bool flags;
};

DeadState find_dead_state(const binary::ElfFile& file, uint32_t address);

}  // namespace luge::patch
