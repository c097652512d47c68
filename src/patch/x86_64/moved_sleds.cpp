#include "patch/x86_64/moved_sleds.h"

#include <algorithm>
#include <cstring>

#include "patch/x86_64/event_sleds.h"
#include "patch/x86_64/jumps.h"
#include "patch/x86_64/sleds.h"

namespace luge::patch {
namespace {

using binary::Sled;

constexpr uint8_t kReturnOpcode = 0xc3;
constexpr uint32_t kCopyAlignment = 16;  // XRay's runtime stores a sled's first two bytes at once

bool can_move(const CodeMap& map, const Sled& sled) {
    const binary::Bytes bytes = map.file().bytes_at(sled.address);
    const uint32_t size = sled_size(sled.kind);
    if (sled.entry == 0 || !map.covers(sled.address) || bytes.size() < size) return false;
    if (sled.is_event()) return is_known_event_sled(map.file(), sled);
    if (sled.kind == binary::SledKind::kExit) return bytes[0] == kReturnOpcode;
    return bytes[0] == kShortJumpOpcode && bytes[1] == size - kSledHeadSize;
}

channel::CodeChange jump_from_sled(const binary::ElfFile& file, const channel::MovedSled& sled) {
    channel::CodeChange change{.address = sled.address,
                               .size = kJumpSize,
                               .before_field = channel::kNoField,
                               .after_field = 1,
                               .after = {kJumpOpcode}};
    std::memcpy(change.before, file.bytes_at(sled.address).data(), change.size);
    const uint32_t displacement = sled.stub_offset - (sled.address + kJumpSize);
    std::memcpy(change.after + 1, &displacement, sizeof displacement);
    return change;
}

}  // namespace

std::vector<Sled> choose_moved_sleds(CodeMap& map) {
    std::vector<Sled> sleds = binary::read_sled_map(map.file());
    std::ranges::sort(sleds, {}, &Sled::address);
    auto overlap = [](const Sled& a, const Sled& b) { return a.address + sled_size(a.kind) > b.address; };
    if (!std::ranges::all_of(sleds, [&](const Sled& sled) { return can_move(map, sled); }) ||
        std::ranges::adjacent_find(sleds, overlap) != sleds.end())
        return {};
    for (const Sled& sled : sleds) {
        const uint32_t fragment = map.fragment_at(sled.address);
        if (fragment == kNowhere || sled.is_event()) continue;
        std::vector<Instruction>& code = map.fragments()[fragment].instructions;
        const auto head = std::ranges::lower_bound(code, sled.address, {}, &Instruction::address);
        if (head != code.end() && head->address == sled.address) head->is_moved_sled = true;
    }
    return sleds;
}

void write_moved_sleds(const binary::ElfFile& file, std::span<const Sled> sleds, PlanPart& whole) {
    if (sleds.empty()) return;
    std::ranges::sort(whole.sled_jumps, {}, &SledJump::sled);
    Assembler assembler(file, whole);
    assembler.align(channel::kStubEditStep);
    for (const Sled& sled : sleds) {
        assembler.align(kCopyAlignment);
        // Of an event's sled, only the two bytes that turn it on are copied, and they never run.
        const channel::MovedSled moved{.address = static_cast<uint32_t>(sled.address),
                                       .size = sled.is_event() ? kSledHeadSize : sled_size(sled.kind),
                                       .entry = static_cast<uint32_t>(sled.entry),
                                       .stub_offset = assembler.here()};
        whole.plan.moved_sleds.push_back(moved);
        assembler.begin_copy_of(moved.address);
        for (uint8_t byte : file.bytes_at(moved.address).first(moved.size)) assembler.bytes({byte});
        if (sled.is_event()) continue;

        const auto jumps = std::ranges::equal_range(whole.sled_jumps, moved.address, {}, &SledJump::sled);
        for (const SledJump& jump : jumps) assembler.link(jump.field, moved.stub_offset);
        if (jumps.empty()) whole.plan.sled_changes.push_back(jump_from_sled(file, moved));
        if (sled.kind == binary::SledKind::kExit) continue;
        assembler.stand_for(moved.address + moved.size);
        if (!jumps.empty() && jumps.front().next_copy != 0)
            assembler.link(assembler.jump_within(), jumps.front().next_copy);
        else
            assembler.jump_to_module(moved.address + moved.size);
    }
}

}  // namespace luge::patch
