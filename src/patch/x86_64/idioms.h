// Sequences that compilers write for hardening and for split stacks, whose instructions do not mean what they
// seem to.
#pragma once

#include "patch/x86_64/decoder.h"

namespace luge::patch {

// A retpoline is a `call` to code that replaces or drops the return address, and returns. It stands for a
// jump to what a register holds, or for a plain return.
struct Retpoline {
    ZydisRegister target;  // none for a return
    uint32_t last;         // the address of its `ret`
};

std::optional<Retpoline> retpoline_at(const binary::ElfFile& file, uint32_t address);

// With -fsplit-stack a function first checks its stack, and may have __morestack run the rest of it on
// another. Returns the index at which that rest starts, and hides from all analysis how the check leads
// there. So the probes of a call are all on one stack. Nothing, and no change, for any other function.
std::optional<uint32_t> hide_stack_check(const binary::ElfFile& file, std::span<Instruction> code);

}  // namespace luge::patch
