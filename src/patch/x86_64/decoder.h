// Decodes x86-64 instructions: quickly for the sweep over a whole module, and in full for a closer look.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "binary/elf_file.h"
#include "patch/instruction.h"

namespace luge::patch {

// Nothing if the bytes are no instruction, or one that ordinary programs do not hold. The instruction's wide
// constants, which may be addresses in a position-dependent program, are added to `constants` if it is given.
std::optional<Instruction> decode(binary::Bytes code, uint32_t address,
                                  std::vector<uint32_t>* constants = nullptr);

// The whole 64-bit register that this one is part of.
ZydisRegister whole(ZydisRegister part);

struct Details {
    // The mnemonic is invalid if there is no instruction at the address.
    Details(const binary::ElfFile& file, uint32_t address);

    bool is(ZydisMnemonic mnemonic) const { return instruction.mnemonic == mnemonic; }
    std::span<const ZydisDecodedOperand> all_operands() const {
        return {operands.data(), instruction.operand_count};
    }
    // The whole register that an operand names, or none.
    ZydisRegister register_at(size_t index) const;
    const ZydisDecodedOperandMem* memory_at(size_t index) const;
    bool writes(ZydisRegister whole_register) const;

    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

// The DWARF number of the stack pointer, and its distance below the CFA on entry to a function.
inline constexpr uint32_t kStackPointerColumn = 7;
inline constexpr int64_t kEntryFrameSize = 8;

}  // namespace luge::patch
