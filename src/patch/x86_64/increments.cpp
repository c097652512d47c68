#include "patch/x86_64/increments.h"

#include "binary/constants.h"
#include "channel/increment.h"
#include "patch/x86_64/decoder.h"

namespace luge::patch {

bool uses_coz(const binary::ElfFile& file) { return binary::has_constant(file, "_coz_get_counter"); }

// The macros load a pointer to the count, so the operand is a bare register. Unoptimised code has the 1 in a
// register too.
bool is_increment(const binary::ElfFile& file, uint32_t address) {
    constexpr uint8_t kLockPrefix = 0xf0;
    if (const binary::Bytes code = file.bytes_at(address); code.empty() || code[0] != kLockPrefix)
        return false;
    const Details details(file, address);
    if (!details.is(ZYDIS_MNEMONIC_ADD) && !details.is(ZYDIS_MNEMONIC_INC) &&
        !details.is(ZYDIS_MNEMONIC_XADD))
        return false;
    const ZydisDecodedOperandMem* memory = details.memory_at(0);
    const ZydisDecodedOperand& amount = details.operands[1];
    return details.instruction.operand_width == 64 && memory != nullptr &&
           ZydisRegisterGetClass(memory->base) == ZYDIS_REGCLASS_GPR64 &&
           memory->base != ZYDIS_REGISTER_RSP && memory->index == ZYDIS_REGISTER_NONE &&
           memory->disp.value == 0 && !(details.instruction.attributes & ZYDIS_ATTRIB_HAS_SEGMENT) &&
           (amount.type != ZYDIS_OPERAND_TYPE_IMMEDIATE || amount.imm.value.u == 1);
}

std::vector<uint32_t> find_increments(const binary::ElfFile& file, const FunctionCode& function) {
    std::vector<uint32_t> increments;
    for (uint32_t index = 0; index < function.code.size(); index++)
        if (is_increment(file, function.code[index].address)) increments.push_back(index);
    return increments;
}

void write_increment_hook(const binary::ElfFile& file, Assembler& assembler, const Instruction& increment) {
    assembler.stand_for(increment.address);
    assembler.move_stack(Assembler::kRedZone);
    assembler.push(ZydisRegisterGetId(Details(file, increment.address).memory_at(0)->base));
    assembler.move_stack(Assembler::kRedZone);
    assembler.push_value(channel::hook_payload(channel::kIncrementHook, false));
    assembler.call_routine(static_cast<uint8_t>(channel::Probe::kHook), Assembler::kRedZone + 8);
    assembler.move_stack(-Assembler::kRedZone - 8);
}

}  // namespace luge::patch
