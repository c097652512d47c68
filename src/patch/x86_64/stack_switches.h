// Finds non-local control flow by what it must do, whatever it is called: load the stack pointer from
// elsewhere.
#pragma once

#include <span>

#include "binary/elf_file.h"
#include "patch/instruction.h"

namespace luge::patch {

// Sets `stack_switch` in the instructions of one function, and returns whether there are any.
bool find_stack_switches(const binary::ElfFile& file, std::span<Instruction> code);

}  // namespace luge::patch
