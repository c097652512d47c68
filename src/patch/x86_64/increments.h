// Finds and hooks the atomic additions that Coz's macros compile to; see channel/increment.h.
#pragma once

#include "patch/function_code.h"
#include "patch/x86_64/assembler.h"

namespace luge::patch {

bool uses_coz(const binary::ElfFile& file);

bool is_increment(const binary::ElfFile& file, uint32_t address);
// Their indices, in order.
std::vector<uint32_t> find_increments(const binary::ElfFile& file, const FunctionCode& function);

// Writes what goes before the increment's copy.
void write_increment_hook(const binary::ElfFile& file, Assembler& assembler, const Instruction& increment);

}  // namespace luge::patch
