// With the flags and a register dead, counting is seven instructions:
//
//     mov  %fs:SLOT, %reg
//     mov  COUNTERS(%reg), %reg
//     test %reg, %reg
//     jz   without_counters
//     decl COUNTDOWN(%reg)
//     js   counted_down
//     movq $PLACE, LAST_COUNTED(%reg)
//
// With the flags live, these stand between `lahf; seto %al` and `add $127, %al; sahf`. Live registers are
// pushed.
#include "patch/x86_64/counting.h"

#include <bit>

#include "channel/probe.h"
#include "patch/x86_64/jumps.h"

namespace luge::patch {
namespace {

using Field = channel::DemotionField::Kind;

constexpr uint8_t kJumpIfZero = 0x74;
constexpr uint8_t kJumpIfNegative = 0x78;

}  // namespace

CountingCode::CountingCode(Assembler& assembler, uint32_t entry_address, DeadState dead,
                           bool red_zone_is_free)
    : assembler_(assembler),
      entry_address_(entry_address),
      dead_(dead),
      red_zone_is_free_(red_zone_is_free),
      scratch_(dead.flags && dead.registers != 0 ? std::countr_zero(dead.registers) : kRcx) {}

void CountingCode::save() {
    if (skips_red_zone()) assembler_.move_stack(Assembler::kRedZone);
    if (!is_dead(scratch_)) assembler_.push(scratch_);
    if (saves_rax()) assembler_.push(kRax);
    if (!dead_.flags) assembler_.bytes({0x9f, 0x0f, 0x90, 0xc0});
}

void CountingCode::restore() {
    if (!dead_.flags) assembler_.bytes({0x04, 0x7f, 0x9e});
    if (saves_rax()) assembler_.pop(kRax);
    if (!is_dead(scratch_)) assembler_.pop(scratch_);
    if (skips_red_zone()) assembler_.move_stack(-Assembler::kRedZone);
}

void CountingCode::begin_slow_path(Field payload) {
    assembler_.stand_for(entry_address_, (skips_red_zone() ? Assembler::kRedZone : 0) +
                                             (is_dead(scratch_) ? 0 : 8) + (saves_rax() ? 8 : 0));
    restore();
    assembler_.move_stack(Assembler::kRedZone);
    assembler_.push_demotion_field(payload);
}

uint32_t CountingCode::size_of_slow_paths() const {
    const uint32_t restoring = (dead_.flags ? 0 : 3) + (saves_rax() ? 1 : 0) + (is_dead(scratch_) ? 0 : 1) +
                               (skips_red_zone() ? 8 : 0);
    return 2 * (restoring + 10) + kShortJumpSize + 6 + kJumpSize;
}

// The padding makes the fast path start a cache line, so that most counting stubs lie in one. The slow paths
// come just before it, within the reach of a short jump.
void CountingCode::write_slow_paths(uint32_t timed_code) {
    while ((assembler_.here() + size_of_slow_paths()) % kCacheLine != 0) assembler_.bytes({0xcc});
    without_counters_ = assembler_.here();
    begin_slow_path(Field::kNoCounter);
    const uint32_t to_call = assembler_.short_jump_within(kShortJumpOpcode);
    counted_down_ = assembler_.here();
    begin_slow_path(Field::kCounter);
    assembler_.link_short(to_call, assembler_.here());
    assembler_.call_routine(channel::kChooseRoutine, Assembler::kRedZone + 8);
    // The runtime finds the counting stub behind this jump; see runtime/call_sites.cpp.
    assembler_.link(assembler_.jump_within(), timed_code);
}

void CountingCode::write() {
    save();

    // The parts of the REX and ModRM bytes that name the register as an operand, and as a base.
    const uint8_t low = scratch_ & 7;
    const uint8_t rex_operand = scratch_ >= 8 ? 0x4c : 0x48;
    const uint8_t rex_base = scratch_ >= 8 ? 0x49 : 0x48;
    const auto rex_both = static_cast<uint8_t>(rex_operand | rex_base);
    auto modrm = [](int mode, int reg, int rm) { return static_cast<uint8_t>(mode << 6 | reg << 3 | rm); };

    assembler_.bytes({0x64, rex_operand, 0x8b, modrm(0, low, 4), 0x25});
    assembler_.demotion_field(Field::kSlot);
    assembler_.bytes({rex_both, 0x8b, modrm(1, low, low), channel::kCountersOffset});
    assembler_.bytes({rex_both, 0x85, modrm(3, low, low)});
    assembler_.link_short(assembler_.short_jump_within(kJumpIfZero), without_counters_);

    if (scratch_ >= 8) assembler_.bytes({0x41});
    assembler_.bytes({0xff, modrm(2, 1, low)});
    assembler_.demotion_field(Field::kCountdown);
    assembler_.link_short(assembler_.short_jump_within(kJumpIfNegative), counted_down_);

    assembler_.bytes({rex_base, 0xc7, modrm(1, 0, low), static_cast<uint8_t>(channel::kLastCountedOffset)});
    assembler_.demotion_field(Field::kCounter);
    restore();
}

}  // namespace luge::patch
