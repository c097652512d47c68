// On x86-64, `pause` marks a loop that spins.
#include "patch/spin_loop.h"

#include <algorithm>
#include <set>

#include "patch/x86_64/decoder.h"

namespace luge::patch {
namespace {

constexpr size_t kMostInstructions = 12;

// Follows all branches from the last address of the path, until one comes back to its first.
bool closes_loop(const binary::ElfFile& file, std::vector<uint32_t>& path) {
    const std::optional<Instruction> instruction = decode(file.bytes_at(path.back()), path.back());
    if (!instruction || instruction->is_call()) return false;
    for (const bool branches : {true, false}) {
        if (!(branches ? instruction->is_direct_branch() : instruction->falls_through())) continue;
        const uint32_t next = branches ? instruction->target : instruction->end();
        if (next == path.front()) return true;
        if (path.size() == kMostInstructions || std::ranges::count(path, next) > 0) continue;
        path.push_back(next);
        if (closes_loop(file, path)) return true;
        path.pop_back();
    }
    return false;
}

bool only_looks(const Details& details) {
    const ZydisInstructionCategory category = details.instruction.meta.category;
    return category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR ||
           category == ZYDIS_CATEGORY_WIDENOP || details.is(ZYDIS_MNEMONIC_NOP) ||
           details.is(ZYDIS_MNEMONIC_CMP) || details.is(ZYDIS_MNEMONIC_TEST) ||
           details.is(ZYDIS_MNEMONIC_XCHG) || details.is(ZYDIS_MNEMONIC_CMPXCHG) ||
           (details.instruction.operand_count > 0 && details.memory_at(0) == nullptr &&
            (category == ZYDIS_CATEGORY_DATAXFER || category == ZYDIS_CATEGORY_SETCC ||
             (details.is(ZYDIS_MNEMONIC_XOR) && details.register_at(0) == details.register_at(1))));
}

}  // namespace

bool is_in_spin_loop(const binary::ElfFile& file, uint32_t address) {
    std::vector<uint32_t> path{address};
    if (!closes_loop(file, path)) return false;
    std::vector<Details> loop;
    std::set<ZydisRegister> addresses;  // the registers that say where it reads
    for (const uint32_t each : path) {
        const Details& details = loop.emplace_back(file, each);
        if (details.is(ZYDIS_MNEMONIC_PAUSE)) return true;
        for (const ZydisDecodedOperand& operand : details.all_operands())
            if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && !details.is(ZYDIS_MNEMONIC_NOP))
                addresses.insert({whole(operand.mem.base), whole(operand.mem.index)});
    }
    const bool reads = !addresses.empty();
    for (const ZydisRegister fixed : {ZYDIS_REGISTER_NONE, ZYDIS_REGISTER_RIP}) addresses.erase(fixed);
    // A walk along a list changes nothing either, but moves on.
    return reads && std::ranges::all_of(loop, [&](const Details& details) {
               return only_looks(details) && std::ranges::none_of(addresses, [&](ZydisRegister each) {
                          return details.writes(each);
                      });
           });
}

}  // namespace luge::patch
