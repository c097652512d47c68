// The sweep uses Zydis without operands, and reads what it needs from the raw fields.
#include "patch/x86_64/decoder.h"

#include <algorithm>

#include "binary/byte_reader.h"

namespace luge::patch {
namespace {

constexpr uint8_t kRsp = 4;  // as the ModRM and SIB bytes number them
constexpr uint8_t kRbp = 5;

ZydisDecoder make_decoder(bool minimal) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, minimal);
    return decoder;
}

bool is_for_kernels(const ZydisDecodedInstruction& raw) {
    if (raw.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || raw.opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
        return false;
    switch (raw.opcode) {
        case 0x6c:
        case 0x6d:
        case 0x6e:
        case 0x6f:  // ins, outs
        case 0xca:
        case 0xcb:
        case 0xcf:  // far returns
        case 0xf1:
        case 0xfa:
        case 0xfb:  // int1, cli, sti
            return true;
        case 0xff:
            return raw.raw.modrm.reg == 3 || raw.raw.modrm.reg == 5;  // far calls and jumps
        default:
            return false;
    }
}

void classify(const ZydisDecodedInstruction& raw, Instruction& result) {
    bool direct = raw.raw.imm[0].is_relative;
    if (direct) result.target = result.end() + static_cast<uint32_t>(raw.raw.imm[0].value.s);
    switch (raw.mnemonic) {
        case ZYDIS_MNEMONIC_NOP:
            // Other encodings that do nothing today are reserved for future instructions.
            if (raw.opcode == 0x90 || raw.opcode == 0x1f) result.flow = Flow::kNop;
            break;
        case ZYDIS_MNEMONIC_RET:
            result.flow = Flow::kReturn;
            break;
        case ZYDIS_MNEMONIC_JMP:
            result.flow = direct ? Flow::kJump : Flow::kIndirectJump;
            break;
        case ZYDIS_MNEMONIC_CALL:
            result.flow = direct ? Flow::kCall : Flow::kIndirectCall;
            break;
        case ZYDIS_MNEMONIC_ENDBR64:
            result.is_marker = result.pinned = true;
            break;
        case ZYDIS_MNEMONIC_INT3:
            result.flow = Flow::kBreakpoint;
            result.pinned = true;
            break;
        case ZYDIS_MNEMONIC_UD0:
        case ZYDIS_MNEMONIC_UD1:
        case ZYDIS_MNEMONIC_UD2:
        case ZYDIS_MNEMONIC_HLT:
            result.flow = Flow::kStop;
            result.pinned = true;
            break;
        case ZYDIS_MNEMONIC_SYSCALL:
        case ZYDIS_MNEMONIC_WRFSBASE:
            result.may_be_own_call = result.pinned = true;
            break;
        case ZYDIS_MNEMONIC_SYSENTER:
        case ZYDIS_MNEMONIC_INT:
            result.may_be_own_call = raw.raw.imm[0].value.u % 256 == 0x80;
            result.pinned = true;
            break;
        default:
            if (!direct) break;
            result.flow = Flow::kBranch;
            // Only jcc has a long form; loop, jrcxz and xbegin stay.
            result.pinned = (raw.opcode & 0xf0) != 0x70 && (raw.opcode & 0xf0) != 0x80;
    }
}

// Adjustments by arithmetic are left out: they stay on the same stack.
bool loads_stack_pointer(const ZydisDecodedInstruction& raw) {
    if (raw.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || raw.opcode_map != ZYDIS_OPCODE_MAP_DEFAULT ||
        raw.operand_width != 64)
        return false;
    bool in_reg = raw.raw.modrm.reg == kRsp && !raw.raw.rex.R;
    bool in_rm = raw.raw.modrm.mod == 3 && raw.raw.modrm.rm == kRsp && !raw.raw.rex.B;
    switch (raw.opcode) {
        case 0x89:
            return in_rm;  // mov
        case 0x8b:
        case 0x8d:
            return in_reg;  // mov, lea
        case 0x87:
            return in_reg || in_rm;  // xchg
        case 0x5c:
        case 0x94:
            return !raw.raw.rex.B;  // pop, xchg with %rax
        default:
            return false;
    }
}

void find_reference(const ZydisDecodedInstruction& raw, Instruction& result) {
    if (raw.raw.disp.size != 32 || raw.raw.modrm.mod != 0 || result.flow == Flow::kNop) return;
    auto displacement = static_cast<uint32_t>(raw.raw.disp.value);
    if (raw.raw.modrm.rm == kRbp) {
        result.relative_at = raw.raw.disp.offset;
        result.target = result.end() + displacement;
        result.reference = raw.mnemonic == ZYDIS_MNEMONIC_LEA ? Reference::kAddress : Reference::kMemory;
        if (raw.address_width != 64) result.pinned = true;
    } else if (raw.raw.modrm.rm == kRsp && raw.raw.sib.scale == 3) {
        result.target = displacement;
        result.reference = Reference::kTable;
    }
}

// clang's -fsanitize=function starts a function with a jump over a tag and a reference to the function's
// type. Callers read all of that, so it counts as one instruction that stays in place.
constexpr uint8_t kTypeSignatureSize = 8;

bool is_type_signature(binary::Bytes code) {
    constexpr uint32_t kJumpAndTag = 0x327606eb;  // jmp .+8; "v2"
    return code.size() > kTypeSignatureSize && binary::load<uint32_t>(code) == kJumpAndTag;
}

}  // namespace

std::optional<Instruction> decode(binary::Bytes code, uint32_t address, std::vector<uint32_t>* constants) {
    if (is_type_signature(code))
        return Instruction{.address = address, .size = kTypeSignatureSize, .pinned = true, .is_marker = true};
    static const ZydisDecoder decoder = make_decoder(true);
    ZydisDecodedInstruction raw;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &raw)) ||
        is_for_kernels(raw))
        return std::nullopt;
    Instruction result{.address = address, .size = raw.length};
    classify(raw, result);
    find_reference(raw, result);
    result.loads_stack_pointer = loads_stack_pointer(raw);
    if (constants) {
        const auto& immediate = raw.raw.imm[0];
        if (immediate.size >= 32 && !immediate.is_relative && immediate.value.u <= UINT32_MAX)
            constants->push_back(immediate.value.u);
        if (raw.raw.disp.size == 32 && result.relative_at == 0) constants->push_back(raw.raw.disp.value);
    }
    return result;
}

ZydisRegister whole(ZydisRegister part) {
    ZydisRegister enclosing = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    return enclosing == ZYDIS_REGISTER_NONE ? part : enclosing;
}

Details::Details(const binary::ElfFile& file, uint32_t address) {
    static const ZydisDecoder decoder = make_decoder(false);
    binary::Bytes code = file.bytes_at(address);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, operands.data())))
        instruction = {};
}

ZydisRegister Details::register_at(size_t index) const {
    bool is_register =
        index < instruction.operand_count && operands[index].type == ZYDIS_OPERAND_TYPE_REGISTER;
    return is_register ? whole(operands[index].reg.value) : ZYDIS_REGISTER_NONE;
}

const ZydisDecodedOperandMem* Details::memory_at(size_t index) const {
    bool is_memory = index < instruction.operand_count && operands[index].type == ZYDIS_OPERAND_TYPE_MEMORY;
    return is_memory ? &operands[index].mem : nullptr;
}

bool Details::writes(ZydisRegister whole_register) const {
    return std::ranges::any_of(all_operands(), [&](const ZydisDecodedOperand& operand) {
        return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
               (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
               whole(operand.reg.value) == whole_register;
    });
}

}  // namespace luge::patch
