// Nothing is known to be dead at an exit, so the filter changes no flag and saves its one register:
//
//         jmp   probe                    demotion makes this a no-op
//         push  %rcx
//         mov   %fs:CHOSEN, %rcx
//         lea   DEPTH(%rsp,%rcx), %rcx
//         jrcxz 1f
//         pop   %rcx
//         EXIT
//     1:  pop   %rcx
//     probe:
#include "patch/x86_64/exit_filter.h"

#include "patch/x86_64/jump_sizes.h"

namespace luge::patch {

channel::CodeChange write_exit_filter(Assembler& assembler, uint32_t exit_address, bool red_zone_is_free,
                                      const std::function<void()>& leave) {
    constexpr uint8_t kShortJump = 0xeb;
    constexpr uint8_t kJumpIfRcxIsZero = 0xe3;
    const int32_t skipped = red_zone_is_free ? 0 : Assembler::kRedZone;
    const int32_t depth = skipped + 8;
    auto restore = [&] {
        assembler.stand_for(exit_address, depth);
        assembler.pop(kRcx);
        if (skipped != 0) assembler.move_stack(-skipped);
    };

    if (!in_one_line(assembler.here(), kShortJumpSize)) assembler.bytes({0x90});
    const uint32_t start = assembler.here();
    const uint32_t while_timed = assembler.short_jump_within(kShortJump);
    if (skipped != 0) assembler.move_stack(skipped);
    assembler.push(kRcx);
    assembler.bytes({0x64, 0x48, 0x8b, 0x0c, 0x25});
    assembler.demotion_field(channel::DemotionField::Kind::kChosen);
    if (depth <= INT8_MAX) {
        assembler.bytes({0x48, 0x8d, 0x4c, 0x0c, static_cast<uint8_t>(depth)});
    } else {
        assembler.bytes({0x48, 0x8d, 0x8c, 0x0c});
        assembler.field(depth);
    }
    const uint32_t if_chosen = assembler.short_jump_within(kJumpIfRcxIsZero);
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
            .before = {kShortJump, static_cast<uint8_t>(assembler.here() - (start + kShortJumpSize))},
            .after = {0x66, 0x90}};
}

}  // namespace luge::patch
