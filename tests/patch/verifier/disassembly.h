// One fully decoded instruction, and the fault that ends the check of a function.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <cstdint>
#include <span>

#include "support/error.h"

namespace luge::verifier {

using Bytes = std::span<const uint8_t>;

class Fault : public Error {
public:
    using Error::Error;
};

inline const ZydisDecoder& decoder() {
    static const ZydisDecoder instance = [] {
        ZydisDecoder made;
        ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        return made;
    }();
    return instance;
}

inline ZydisRegister widest(ZydisRegister part) {
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

struct Decoded {
    Decoded(Bytes code, uint64_t at) : address(at) {
        if (!ZYAN_SUCCESS(
                ZydisDecoderDecodeFull(&decoder(), code.data(), code.size(), &info, operands.data())))
            throw Fault("no instruction at {:#x}", at);
        bytes = code.first(info.length);
    }

    uint64_t end() const { return address + info.length; }
    bool is(ZydisMnemonic mnemonic) const { return info.mnemonic == mnemonic; }
    bool is_direct() const { return info.raw.imm[0].is_relative; }
    bool is_direct_jump() const { return is(ZYDIS_MNEMONIC_JMP) && is_direct(); }
    bool is_conditional() const { return is_direct() && !is(ZYDIS_MNEMONIC_JMP) && !is(ZYDIS_MNEMONIC_CALL); }
    uint64_t destination() const { return end() + info.raw.imm[0].value.s; }
    std::span<const ZydisDecodedOperand> all_operands() const {
        return {operands.data(), info.operand_count};
    }

    ZydisRegister register_at(size_t index) const {
        bool named =
            index < info.operand_count_visible && operands[index].type == ZYDIS_OPERAND_TYPE_REGISTER;
        return named ? operands[index].reg.value : ZYDIS_REGISTER_NONE;
    }
    const ZydisDecodedOperandMem* memory_at(size_t index) const {
        bool named = index < info.operand_count_visible && operands[index].type == ZYDIS_OPERAND_TYPE_MEMORY;
        return named ? &operands[index].mem : nullptr;
    }
    // The address of a memory operand that is relative to the instruction, or 0.
    uint64_t relative_address(size_t index) const {
        const ZydisDecodedOperandMem* memory = memory_at(index);
        return memory && memory->base == ZYDIS_REGISTER_RIP ? end() + memory->disp.value : 0;
    }
    // How far `lea N(%rsp), %rsp` deepens the stack, or 0 for any other instruction.
    int64_t stack_move() const {
        const ZydisDecodedOperandMem* memory = memory_at(1);
        bool moves = is(ZYDIS_MNEMONIC_LEA) && register_at(0) == ZYDIS_REGISTER_RSP &&
                     memory->base == ZYDIS_REGISTER_RSP && memory->index == ZYDIS_REGISTER_NONE;
        return moves ? -memory->disp.value : 0;
    }

    uint64_t address;
    Bytes bytes;
    ZydisDecodedInstruction info;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

}  // namespace luge::verifier
