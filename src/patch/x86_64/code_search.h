// Finds the functions without a symbol that an exported one relies on. It reads a few hundred bytes, and
// needs no plan.
#pragma once

#include <optional>
#include <vector>

#include "binary/elf_file.h"
#include "patch/plan.h"

namespace luge::patch {

// Where the function's direct jumps lead, outside of itself.
std::vector<uint32_t> jump_targets_outside(const binary::ElfFile& file, CodeRange function);

struct Jump {
    uint32_t address;
    uint32_t target;
};
// The same, with each jump's own address.
std::vector<Jump> jumps_outside(const binary::ElfFile& file, CodeRange function);

// The target of the direct call that ends at this address, if the bytes there read as one.
std::optional<uint32_t> target_of_call_before(const binary::ElfFile& file, uint32_t address);

// The addresses of code that the function computes. Those of an IFUNC resolver are its implementations.
std::vector<uint32_t> code_addresses_in(const binary::ElfFile& file, CodeRange function);

// The function's first callee that makes a system call before any call of its own. If there is none, and the
// function jumps to exactly one address outside itself, the search goes on there.
std::optional<uint32_t> system_call_helper_of(const binary::ElfFile& file, CodeRange function);

// The first instruction that puts this address into a register.
std::optional<uint32_t> first_use_of_address(const binary::ElfFile& file, uint32_t address);

}  // namespace luge::patch
