// Finds and hooks the instructions by which a program can confine itself, set its thread pointer, fork or
// exec without the C library; see channel/own_call.h.
#pragma once

#include "patch/function_code.h"
#include "patch/x86_64/assembler.h"

namespace luge::patch {

// False only if the file certainly has no own call. Much quicker than making a CodeMap.
bool may_have_own_calls(const binary::ElfFile& file);

// The indices of each `wrfsbase`, and of each `syscall` or `int $0x80` unless its number is sure to be of no
// interest.
std::vector<uint32_t> find_own_calls(const CodeMap& map, const FunctionCode& function);

// Writes the whole stub of an own call. The instruction itself stays where it is.
void write_own_call(const binary::ElfFile& file, Assembler& assembler, const Instruction& instruction);

}  // namespace luge::patch
