#include "patch/x86_64/idioms.h"

#include <algorithm>

namespace luge::patch {
namespace {

constexpr int64_t kStackLimitInThread = 0x70;
constexpr size_t kLongestCheck = 6;

// The linker replaces the comparison by `stc` if the function calls code without split stacks.
bool checks_stack(const Details& details) {
    const ZydisDecodedOperandMem* limit = details.is(ZYDIS_MNEMONIC_CMP) ? details.memory_at(1) : nullptr;
    return details.is(ZYDIS_MNEMONIC_STC) || (limit != nullptr && limit->segment == ZYDIS_REGISTER_FS &&
                                              limit->disp.value == kStackLimitInThread);
}

}  // namespace

std::optional<Retpoline> retpoline_at(const binary::ElfFile& file, uint32_t address) {
    const std::optional<Instruction> call = decode(file.bytes_at(address), address);
    if (!call || call->flow != Flow::kCall || !Details(file, call->end()).is(ZYDIS_MNEMONIC_PAUSE))
        return std::nullopt;
    const Details change(file, call->target);
    const uint32_t last = call->target + change.instruction.length;
    const bool jumps = change.is(ZYDIS_MNEMONIC_MOV) && change.memory_at(0) != nullptr &&
                       change.memory_at(0)->base == ZYDIS_REGISTER_RSP &&
                       change.register_at(1) != ZYDIS_REGISTER_NONE;
    const bool returns = change.is(ZYDIS_MNEMONIC_LEA) && change.register_at(0) == ZYDIS_REGISTER_RSP;
    if ((!jumps && !returns) || !Details(file, last).is(ZYDIS_MNEMONIC_RET)) return std::nullopt;
    return Retpoline{jumps ? change.register_at(1) : ZYDIS_REGISTER_NONE, last};
}

// __morestack calls the instruction after the `ret` that follows its own call.
std::optional<uint32_t> hide_stack_check(const binary::ElfFile& file, std::span<Instruction> code) {
    const std::span<Instruction> head = code.first(std::min(code.size(), kLongestCheck));
    const auto check = std::ranges::find(head, Flow::kBranch, &Instruction::flow);
    if (check == head.end() || check == head.begin() || check->last) return std::nullopt;
    auto index_at = [&](uint32_t address) {
        return static_cast<size_t>(std::ranges::find(code, address, &Instruction::address) - code.begin());
    };
    // Most functions are ruled out here, by their first bytes and without a full decoding.
    const binary::Bytes bytes = file.bytes_at(code[0].address).first(check->address - code[0].address);
    if (std::ranges::count(bytes, 0xf9) + std::ranges::count(bytes, 0x64) == 0 ||
        std::none_of(head.begin(), check,
                     [&](const Instruction& each) { return checks_stack(Details(file, each.address)); }))
        return std::nullopt;

    const size_t next = check - head.begin() + 1;
    const size_t taken = index_at(check->target);
    for (const auto& [growing, body] : {std::pair(taken, next), std::pair(next, taken)}) {
        size_t call = growing;
        while (call < std::min(code.size(), growing + kLongestCheck) && code[call].flow == Flow::kNext)
            call++;
        if (body >= code.size() || call + 2 >= code.size() || !code[call].is_call() ||
            code[call + 1].flow != Flow::kReturn)
            continue;
        Instruction& resumed = code[call + 2];
        const bool jumps_to_body = resumed.flow == Flow::kJump && resumed.target == code[body].address;
        if (!jumps_to_body && call + 2 != body) continue;
        for (Instruction& each : code.subspan(growing, call + (jumps_to_body ? 3 : 2) - growing)) {
            each.pinned = each.anchored = true;
            if (!each.falls_through()) each.flow = Flow::kStop;
        }
        for (Instruction& each : code.first(next)) each.pinned = true;
        check->flow = Flow::kNext;
        code[body].anchored = true;
        return body;
    }
    return std::nullopt;
}

}  // namespace luge::patch
