// A short walk along every path from an address. What is undecided where the walk must stop counts as live.
#include "patch/x86_64/liveness.h"

#include "patch/x86_64/decoder.h"

namespace luge::patch {
namespace {

constexpr uint32_t kCallerSaved = 0b1111'1100'0111;  // %r11 to %r8, %rdi, %rsi, %rdx, %rcx, %rax
constexpr uint32_t kFlags = 1U << 16;
constexpr int kMostInstructions = 32;

uint32_t bit_of(ZydisRegister part) {
    ZydisRegister full = whole(part);
    return full >= ZYDIS_REGISTER_RAX && full <= ZYDIS_REGISTER_R15 ? 1U << (full - ZYDIS_REGISTER_RAX) : 0;
}

struct Effect {
    uint32_t reads = 0;
    uint32_t overwrites = 0;
};

// Only the commonest instructions are trusted to overwrite. Any other mention of a register is a read.
Effect effect_of(const Details& details) {
    Effect effect;
    bool replaces = false;
    switch (details.instruction.mnemonic) {
        case ZYDIS_MNEMONIC_NOP:
            return effect;
        case ZYDIS_MNEMONIC_MOV:
        case ZYDIS_MNEMONIC_MOVZX:
        case ZYDIS_MNEMONIC_MOVSX:
        case ZYDIS_MNEMONIC_MOVSXD:
        case ZYDIS_MNEMONIC_LEA:
            replaces = true;
            break;
        case ZYDIS_MNEMONIC_XOR:
            if (details.register_at(0) == details.register_at(1) && details.operands[0].size >= 32)
                return {0, kFlags | bit_of(details.register_at(0))};
            [[fallthrough]];
        case ZYDIS_MNEMONIC_ADD:
        case ZYDIS_MNEMONIC_SUB:
        case ZYDIS_MNEMONIC_AND:
        case ZYDIS_MNEMONIC_OR:
        case ZYDIS_MNEMONIC_CMP:
        case ZYDIS_MNEMONIC_TEST:
        case ZYDIS_MNEMONIC_NEG:
        case ZYDIS_MNEMONIC_COMISD:
        case ZYDIS_MNEMONIC_UCOMISD:
            effect.overwrites = kFlags;
            break;
        default:
            break;
    }
    if (details.instruction.cpu_flags && details.instruction.cpu_flags->tested != 0) effect.reads = kFlags;
    for (const ZydisDecodedOperand& operand : details.all_operands()) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
            effect.reads |= bit_of(operand.mem.base) | bit_of(operand.mem.index);
        else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER)
            (replaces && operand.id == 0 && operand.size >= 32 ? effect.overwrites : effect.reads) |=
                bit_of(operand.reg.value);
    }
    return effect;
}

// `open` has a bit for each register in question, and kFlags. Returns those that may be read on a path from
// the address before they are overwritten.
uint32_t find_live(const binary::ElfFile& file, uint32_t address, uint32_t open, int budget) {
    uint32_t live = 0;
    for (; open != 0 && budget > 0; budget--) {
        std::optional<Instruction> instruction = decode(file.bytes_at(address), address);
        if (!instruction || (instruction->pinned && !instruction->is_marker)) break;
        Effect effect = instruction->is_marker ? Effect{} : effect_of(Details(file, address));
        live |= open & effect.reads;
        open &= ~(effect.reads | effect.overwrites);
        address = instruction->end();
        if (instruction->flow == Flow::kBranch) {
            budget /= 2;
            live |= find_live(file, instruction->target, open, budget);
            open &= ~live;
        } else if (instruction->flow == Flow::kJump || instruction->flow == Flow::kCall) {
            address = instruction->target;
        } else if (!instruction->falls_through() || instruction->is_call()) {
            break;
        }
    }
    return live | open;
}

bool follows_release_of_frame(const binary::ElfFile& file, std::span<const Instruction> code,
                              uint32_t index) {
    for (; index > 0 && !code[index].branched_to && !code[index].anchored; index--) {
        const Instruction& before = code[index - 1];
        if (before.last || before.pinned || before.flow != Flow::kNext) return false;
        const Details details(file, before.address);
        if (details.is(ZYDIS_MNEMONIC_ADD))
            return details.register_at(0) == ZYDIS_REGISTER_RSP && details.operands[0].size == 64 &&
                   details.instruction.raw.imm[0].value.s > 0;
        if (details.writes(whole(ZYDIS_REGISTER_RFLAGS))) return false;
    }
    return false;
}

}  // namespace

ExitFlags find_exit_flags(const binary::ElfFile& file, std::span<const Instruction> code, uint32_t exit) {
    if (code[exit].is_direct_branch() && find_live(file, code[exit].target, kFlags, kMostInstructions) == 0)
        return ExitFlags::kDead;
    return follows_release_of_frame(file, code, exit) ? ExitFlags::kClear : ExitFlags::kLive;
}

DeadState find_dead_state(const binary::ElfFile& file, uint32_t address) {
    uint32_t dead =
        (kCallerSaved | kFlags) & ~find_live(file, address, kCallerSaved | kFlags, kMostInstructions);
    return {static_cast<uint16_t>(dead), (dead & kFlags) != 0};
}

}  // namespace luge::patch
