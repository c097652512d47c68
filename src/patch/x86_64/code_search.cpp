#include "patch/x86_64/code_search.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "patch/x86_64/decoder.h"
#include "patch/x86_64/jumps.h"

namespace luge::patch {
namespace {

// How far to read a callee and the target of a jump, which have no symbol to give their size.
constexpr uint32_t kHelperBytes = 128;
constexpr uint32_t kBodyBytes = 512;

std::vector<Instruction> instructions_in(const binary::ElfFile& file, CodeRange range) {
    std::vector<Instruction> code;
    for (uint32_t address = range.address; address - range.address < range.size;
         address = code.back().end()) {
        const std::optional<Instruction> instruction = decode(file.bytes_at(address), address);
        if (!instruction) break;
        code.push_back(*instruction);
    }
    return code;
}

bool makes_system_call(const binary::ElfFile& file, uint32_t address) {
    for (const Instruction& instruction : instructions_in(file, {address, kHelperBytes})) {
        if (instruction.is_call() || !instruction.falls_through()) return false;
        if (instruction.pinned && Details(file, instruction.address).is(ZYDIS_MNEMONIC_SYSCALL)) return true;
    }
    return false;
}

std::optional<uint32_t> first_helper(const binary::ElfFile& file, CodeRange range) {
    for (const Instruction& instruction : instructions_in(file, range))
        if (instruction.flow == Flow::kCall && makes_system_call(file, instruction.target))
            return instruction.target;
    return std::nullopt;
}

template <typename Wanted>
std::vector<uint32_t> targets_in(const binary::ElfFile& file, CodeRange function, Wanted is_wanted) {
    std::vector<uint32_t> targets;
    for (const Instruction& instruction : instructions_in(file, function))
        if (is_wanted(instruction) && std::ranges::count(targets, instruction.target) == 0)
            targets.push_back(instruction.target);
    return targets;
}

}  // namespace

std::vector<uint32_t> jump_targets_outside(const binary::ElfFile& file, CodeRange function) {
    return targets_in(file, function, [&](const Instruction& instruction) {
        return instruction.is_direct_branch() && instruction.target - function.address >= function.size;
    });
}

std::vector<Jump> jumps_outside(const binary::ElfFile& file, CodeRange function) {
    std::vector<Jump> jumps;
    for (const Instruction& instruction : instructions_in(file, function))
        if (instruction.is_direct_branch() && instruction.target - function.address >= function.size)
            jumps.push_back({instruction.address, instruction.target});
    return jumps;
}

std::optional<uint32_t> target_of_call_before(const binary::ElfFile& file, uint32_t address) {
    const std::optional<Instruction> call = decode(file.bytes_at(address - kJumpSize), address - kJumpSize);
    return call && call->flow == Flow::kCall && call->end() == address ? std::optional(call->target)
                                                                       : std::nullopt;
}

std::vector<uint32_t> code_addresses_in(const binary::ElfFile& file, CodeRange function) {
    return targets_in(file, function, [&](const Instruction& instruction) {
        return instruction.reference == Reference::kAddress &&
               std::ranges::any_of(file.segments(), [&](const binary::Segment& segment) {
                   return (segment.flags & PF_X) != 0 &&
                          instruction.target - segment.address < segment.bytes.size();
               });
    });
}

std::optional<uint32_t> system_call_helper_of(const binary::ElfFile& file, CodeRange function) {
    if (const std::optional<uint32_t> helper = first_helper(file, function)) return helper;
    const std::vector<uint32_t> bodies = jump_targets_outside(file, function);
    return bodies.size() == 1 ? first_helper(file, {bodies[0], kBodyBytes}) : std::nullopt;
}

// By the bytes of `lea ADDRESS(%rip), %reg` and `mov $ADDRESS, %reg`, which is faster than decoding all code.
std::optional<uint32_t> first_use_of_address(const binary::ElfFile& file, uint32_t address) {
    constexpr size_t kBeforeField = 2;
    for (const binary::Segment& segment : file.segments()) {
        const binary::Bytes code = (segment.flags & PF_X) != 0 ? segment.bytes : binary::Bytes();
        for (size_t at = kBeforeField; at + sizeof address <= code.size(); at++) {
            uint32_t field = 0;
            std::memcpy(&field, &code[at], sizeof field);
            const auto here = static_cast<uint32_t>(segment.address + at);
            if (field == address - here - uint32_t{sizeof field} && code[at - 2] == 0x8d &&
                (code[at - 1] & 0xc7) == 5)
                return here - kBeforeField - 1;
            if (field == address && !file.is_position_independent() && (code[at - 1] & 0xf8) == 0xb8)
                return here - 1;
        }
    }
    return std::nullopt;
}

}  // namespace luge::patch
