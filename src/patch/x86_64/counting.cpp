// With the flags and a register dead, counting is six instructions:
//
//     mov  %fs:THREAD, %reg
//     mov  COUNTERS(%reg), %reg
//     test %reg, %reg
//     jz   way_out
//     movq $PLACE, LAST_COUNTED(%reg)
//     incq COUNTER(%reg)
//
// With the flags live, the register is %rcx, which `jrcxz` tests without them, and the increment stands
// between `lahf; seto %al` and `add $127, %al; sahf`. Live registers are pushed.
#include "patch/x86_64/counting.h"

#include <bit>

#include "channel/probe.h"

namespace luge::patch {

CountingCode::CountingCode(Assembler& assembler, uint32_t entry_address, DeadState dead,
                           bool red_zone_is_free)
    : assembler_(assembler),
      entry_address_(entry_address),
      dead_(dead),
      red_zone_is_free_(red_zone_is_free),
      scratch_(dead.flags && dead.registers != 0 ? std::countr_zero(dead.registers) : kRcx) {}

bool CountingCode::uses_stack() const { return !is_dead(scratch_) || (!dead_.flags && !is_dead(kRax)); }

int32_t CountingCode::depth_at_test() const {
    return (uses_stack() && !red_zone_is_free_ ? Assembler::kRedZone : 0) + (is_dead(scratch_) ? 0 : 8);
}

void CountingCode::restore() {
    if (!is_dead(scratch_)) assembler_.pop(scratch_);
    if (uses_stack() && !red_zone_is_free_) assembler_.move_stack(-Assembler::kRedZone);
}

void CountingCode::write_way_out(uint32_t timed_entry) {
    way_out_ = assembler_.here();
    assembler_.stand_for(entry_address_, depth_at_test());
    restore();
    assembler_.link(assembler_.jump_within(), timed_entry);
}

void CountingCode::write(PlannedFunction& function) {
    if (uses_stack() && !red_zone_is_free_) assembler_.move_stack(Assembler::kRedZone);
    if (!is_dead(scratch_)) assembler_.push(scratch_);

    // The parts of the REX and ModRM bytes that name the register as an operand, and as a base.
    const uint8_t low = scratch_ & 7;
    const uint8_t rex_operand = scratch_ >= 8 ? 0x4c : 0x48;
    const uint8_t rex_base = scratch_ >= 8 ? 0x49 : 0x48;
    const auto rex_both = static_cast<uint8_t>(rex_operand | rex_base);
    auto modrm = [](int mode, int reg, int rm) { return static_cast<uint8_t>(mode << 6 | reg << 3 | rm); };

    assembler_.bytes({0x64, rex_operand, 0x8b, modrm(0, low, 4), 0x25});
    function.thread_field = assembler_.field(0);
    assembler_.bytes({rex_both, 0x8b, modrm(1, low, low), channel::kCountersOffset});
    if (dead_.flags) assembler_.bytes({rex_both, 0x85, modrm(3, low, low)});
    const uint8_t jump_if_zero = dead_.flags ? 0x74 : 0xe3;
    assembler_.bytes({jump_if_zero, static_cast<uint8_t>(way_out_ - (assembler_.here() + 2))});

    if (!dead_.flags) {
        if (!is_dead(kRax)) assembler_.push(kRax);
        assembler_.bytes({0x9f, 0x0f, 0x90, 0xc0});
    }
    assembler_.bytes({rex_base, 0xc7, modrm(1, 0, low), static_cast<uint8_t>(channel::kLastCountedOffset)});
    assembler_.field(0);
    assembler_.bytes({rex_base, 0xff, modrm(2, 0, low)});
    function.counter_field = assembler_.field(0);
    if (!dead_.flags) {
        assembler_.bytes({0x04, 0x7f, 0x9e});
        if (!is_dead(kRax)) assembler_.pop(kRax);
    }
    restore();
}

}  // namespace luge::patch
