// A sled is a jump over its body, which moves the arguments into place and calls XRay's trampoline.
//
// Luge does not run that body, whose pushes can overwrite the red zone and whose moves can destroy an
// argument. It reads from the moves which registers hold the arguments, and its stub passes those on. The
// program may still turn the sled on or off through XRay, which rewrites only the first two bytes, or
// their moved copy. So the jump to the stub lies behind those, and the stub runs the body too if XRay has
// turned it on.
#include "patch/x86_64/event_sleds.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "channel/layout.h"
#include "patch/x86_64/jumps.h"
#include "patch/x86_64/sleds.h"

namespace luge::patch {
namespace {

constexpr uint8_t kOnByXRay = 0x66;  // the first byte of a two-byte no-op
constexpr uint32_t kSetUpBytesEach = 4;
constexpr std::array<uint8_t, 3> kArgumentRegisters = {7, 6, 2};  // %rdi, %rsi, %rdx
constexpr uint8_t kStackPointer = 4;

struct EventSled {
    uint32_t address;
    uint32_t size;
    binary::Bytes set_up;
    std::vector<uint8_t> sources;  // the register of each argument
};

// A sled's set-up consists of pushes, four-byte no-ops and moves between registers. Returns nothing for a
// sled of any other shape.
std::optional<EventSled> read_sled(const binary::ElfFile& file, const binary::Sled& found) {
    const size_t arguments = found.kind == binary::SledKind::kTypedEvent ? 3 : 2;
    const uint32_t size = sled_size(found.kind);
    const binary::Bytes bytes = file.bytes_at(found.address);
    if (bytes.size() < size || bytes[0] != kShortJumpOpcode || bytes[1] != size - kSledHeadSize ||
        bytes[kSledHeadSize + arguments * kSetUpBytesEach] != kCallOpcode)
        return std::nullopt;
    EventSled sled{static_cast<uint32_t>(found.address),
                   size,
                   bytes.subspan(kSledHeadSize, arguments * kSetUpBytesEach),
                   {kArgumentRegisters.begin(), kArgumentRegisters.begin() + arguments}};
    for (binary::Bytes rest = sled.set_up; !rest.empty();) {
        if ((rest[0] & 0xf8) == 0x50) {
            rest = rest.subspan(1);
        } else if (rest.size() >= 4 && rest[0] == 0x0f && rest[1] == 0x1f && rest[2] == 0x40) {
            rest = rest.subspan(4);
        } else if (rest.size() >= 3 && (rest[0] & 0xfb) == 0x48 && rest[1] == 0x89 && rest[2] >= 0xc0) {
            const size_t argument =
                std::ranges::find(kArgumentRegisters, rest[2] & 7) - kArgumentRegisters.begin();
            if (argument >= arguments) return std::nullopt;
            sled.sources[argument] = (rest[2] >> 3 & 7) | (rest[0] & 4) << 1;
            rest = rest.subspan(3);
        } else {
            return std::nullopt;
        }
    }
    return sled;
}

void push_original(Assembler& assembler, uint8_t source, int32_t depth) {
    assembler.push(source);
    if (source != kStackPointer) return;
    // The argument is the stack pointer as it was at the sled, so add the stub's depth to the pushed value.
    assembler.bytes({0x48, 0x87, 0x04, 0x24, 0x48, 0x8d, 0x80});  // xchg %rax, (%rsp); lea DEPTH(%rax), %rax
    assembler.field(depth);
    assembler.bytes({0x48, 0x87, 0x04, 0x24});
}

void write_stub(Assembler& assembler, const EventSled& sled, std::span<const channel::MovedSled> moved) {
    assembler.stand_for(sled.address);
    assembler.move_stack(Assembler::kRedZone);
    int32_t pushed = 0;
    for (uint8_t source : sled.sources)
        push_original(assembler, source, Assembler::kRedZone + std::exchange(pushed, pushed + 8));
    const channel::Hook hook =
        sled.sources.size() == 3 ? channel::Hook::kTypedEvent : channel::Hook::kCustomEvent;
    assembler.move_stack(Assembler::kRedZone);
    assembler.push_value(channel::hook_payload(static_cast<uint32_t>(hook), false));
    assembler.call_routine(static_cast<uint8_t>(channel::Probe::kHook), Assembler::kRedZone + 8);
    assembler.move_stack(-pushed);

    assembler.push(kRcx);
    if (moved.empty()) {
        assembler.push_from(sled.address);
        assembler.pop(kRcx);
    } else {
        assembler.bytes({0x8b, 0x0d});  // mov COPY(%rip), %ecx
        const auto copy = std::ranges::lower_bound(moved, sled.address, {}, &channel::MovedSled::address);
        assembler.link(assembler.field(0), copy->stub_offset);
    }
    assembler.bytes({0x0f, 0xb6, 0xc9});                              // movzbl %cl, %ecx
    assembler.bytes({0x8d, 0x49, static_cast<uint8_t>(-kOnByXRay)});  // lea -0x66(%rcx), %ecx
    assembler.bytes({0xe3, kJumpSize});                               // jrcxz, over the next jump
    const uint32_t to_end = assembler.jump_within();
    auto restore = [&] {
        assembler.stand_for(sled.address, Assembler::kRedZone + 8);
        assembler.pop(kRcx);
        assembler.move_stack(-Assembler::kRedZone);
    };
    restore();
    for (uint8_t byte : sled.set_up) assembler.bytes({byte});
    assembler.jump_to_module(sled.address + kSledHeadSize + sled.set_up.size());
    assembler.link(to_end, assembler.here());
    restore();
    assembler.jump_to_module(sled.address + sled.size);
}

}  // namespace

bool is_known_event_sled(const binary::ElfFile& file, const binary::Sled& sled) {
    return read_sled(file, sled).has_value();
}

void write_event_sleds(const binary::ElfFile& file, bool is_running, PlanPart& whole) {
    Assembler assembler(file, whole);
    for (const binary::Sled& found : binary::read_sled_map(file)) {
        const std::optional<EventSled> sled = found.is_event() ? read_sled(file, found) : std::nullopt;
        if (!sled) continue;
        constexpr uint8_t kField = kSledHeadSize + 1;
        channel::CodeChange change{.address = sled->address,
                                   .size = kSledHeadSize + kJumpSize,
                                   .before_field = channel::kNoField,
                                   .after_field = kField,
                                   .after = {kShortJumpOpcode, 0, kJumpOpcode}};
        std::memcpy(change.before, file.bytes_at(sled->address).data(), change.size);
        const uint32_t displacement = assembler.here() - (sled->address + change.size);
        std::memcpy(change.after + kField, &displacement, sizeof displacement);
        whole.plan.sled_changes.push_back(change);
        // When the sled is put back, a thread that is between its two jumps must not run the body.
        if (is_running) whole.plan.islands.push_back({sled->address + kSledHeadSize, sled->address});
        write_stub(assembler, *sled, whole.plan.moved_sleds);
    }
}

}  // namespace luge::patch
