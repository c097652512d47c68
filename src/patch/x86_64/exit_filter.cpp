// No register is known to be dead at an exit. The filter is on the left if the flags must stay as they are,
// and on the right if not:
//
//         jmp   probe                            jmp   probe             demotion makes this a no-op
//         lea   -128(%rsp), %rsp
//         push  %rcx
//         mov   %fs:CHOSEN, %rcx                 cmp   %rsp, %fs:CHOSEN
//         not   %rcx
//         lea   DEPTH+1(%rsp,%rcx), %rcx
//         jrcxz 1f                               je    1f
//         pop   %rcx                             test  %rsp, %rsp        unless they are dead
//         lea   128(%rsp), %rsp
//         EXIT                                   EXIT
//     1:  pop   %rcx                         1:  test  %rsp, %rsp
//         lea   128(%rsp), %rsp
//     probe:                                 probe:
#include "patch/x86_64/exit_filter.h"

#include "patch/x86_64/jumps.h"

namespace luge::patch {
namespace {

constexpr uint8_t kJumpIfEqual = 0x74;
constexpr uint8_t kJumpIfRcxIsZero = 0xe3;
constexpr int32_t kDepth = Assembler::kRedZone + 8;  // with %rcx

// Each of the two comparisons returns the field of a jump that is taken if the call is chosen.
uint32_t compare_in_flags(Assembler& assembler) {
    assembler.bytes({0x64, 0x48, 0x39, 0x24, 0x25});
    assembler.demotion_field(channel::DemotionField::Kind::kChosen);
    return assembler.short_jump_within(kJumpIfEqual);
}

// Even at a return, an unwinder may look for a popped register in the red zone.
uint32_t compare_in_rcx(Assembler& assembler) {
    assembler.move_stack(Assembler::kRedZone);
    assembler.push(kRcx);
    assembler.bytes({0x64, 0x48, 0x8b, 0x0c, 0x25});
    assembler.demotion_field(channel::DemotionField::Kind::kChosen);
    assembler.bytes({0x48, 0xf7, 0xd1});
    assembler.bytes({0x48, 0x8d, 0x8c, 0x0c});
    assembler.field(kDepth + 1);
    return assembler.short_jump_within(kJumpIfRcxIsZero);
}

}  // namespace

channel::CodeChange write_exit_filter(Assembler& assembler, ExitState exit,
                                      const std::function<void()>& leave) {
    const bool uses_rcx = exit.flags == ExitFlags::kLive;
    auto restore = [&] {
        assembler.stand_for(exit.address, uses_rcx ? kDepth : 0);
        if (exit.flags == ExitFlags::kClear) assembler.bytes({0x48, 0x85, 0xe4});
        if (!uses_rcx) return;
        assembler.pop(kRcx);
        assembler.move_stack(-Assembler::kRedZone);
    };

    if (!in_one_line(assembler.here(), kShortJumpSize)) assembler.bytes({0x90});
    const uint32_t start = assembler.here();
    const uint32_t while_timed = assembler.short_jump_within(kShortJumpOpcode);
    const uint32_t if_chosen = uses_rcx ? compare_in_rcx(assembler) : compare_in_flags(assembler);
    restore();
    leave();

    assembler.link_short(if_chosen, assembler.here());
    restore();
    assembler.link_short(while_timed, assembler.here());
    return {.address = start,
            .size = kShortJumpSize,
            .in_stubs = 1,
            .before_field = channel::kNoField,
            .after_field = channel::kNoField,
            .before = {kShortJumpOpcode, static_cast<uint8_t>(assembler.here() - (start + kShortJumpSize))},
            .after = {0x66, 0x90}};
}

}  // namespace luge::patch
