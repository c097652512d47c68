// Where indirect jumps can go.
#pragma once

#include <span>

#include "patch/code_map.h"

namespace luge::patch {

// Fills in the fragment's `jump_tables`, and adds their entries to its `indirect_targets`.
void find_jump_tables(const CodeMap& map, Fragment& fragment);

enum class JumpSource : uint8_t {
    kTable,    // a `switch`
    kPointer,  // loaded from memory, so it is an address that was taken somewhere
    kSum,      // arithmetic of another shape than a table's
    kUnknown,  // from beyond the start of the block
};

// Looks back from the indirect jump at `code[jump]`. `tables` are those of its function.
JumpSource find_jump_source(const binary::ElfFile& file, std::span<const Instruction> code, size_t jump,
                            std::span<const uint32_t> tables);

// Whether the register that `code[jump]` goes through was last set by arithmetic, on the way to
// `code[point]`.
bool is_summed_before(const binary::ElfFile& file, std::span<const Instruction> code, size_t point,
                      size_t jump);

// Whether the instructions just before `code[jump]` take down a frame. Some compilers write no unwind rules
// for an epilogue.
bool follows_epilogue(const binary::ElfFile& file, std::span<const Instruction> code, size_t jump);

}  // namespace luge::patch
