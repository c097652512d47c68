#include "patch/verifier/filter_check.h"

namespace luge::verifier {
namespace {

constexpr int64_t kRedZone = 128;

void expect(bool holds, const Decoded& instruction) {
    if (!holds) throw Fault("the exit filter has a wrong instruction at {:#x}", instruction.address);
}

bool has_rcx(const Decoded& instruction, ZydisMnemonic mnemonic) {
    return instruction.is(mnemonic) && instruction.register_at(0) == ZYDIS_REGISTER_RCX;
}

// Returns the address after the code that puts %rcx and the stack pointer back.
uint64_t check_restoring(const Subject& subject, uint64_t at, uint64_t exit, int64_t skipped) {
    const Decoded pop = subject.patched.decode(at);
    subject.expect_row(pop.address, exit, skipped + 8);
    expect(has_rcx(pop, ZYDIS_MNEMONIC_POP), pop);
    if (skipped == 0) return pop.end();
    const Decoded move = subject.patched.decode(pop.end());
    subject.expect_row(move.address, exit, skipped);
    expect(move.stack_move() == -skipped, move);
    return move.end();
}

}  // namespace

std::optional<FilterExits> read_exit_filter(const Subject& subject, uint64_t at, uint64_t exit) {
    const PatchedCode& patched = subject.patched;
    const Decoded first = patched.decode(at);
    const int64_t skipped = first.stack_move() == kRedZone ? kRedZone : 0;
    const Decoded push = skipped != 0 ? patched.decode(first.end()) : first;
    constexpr uint64_t kBytesBeforeField = 5;
    if (!has_rcx(push, ZYDIS_MNEMONIC_PUSH) ||
        !subject.has_field(push.end() + kBytesBeforeField, channel::DemotionField::Kind::kChosen))
        return std::nullopt;
    if (skipped == 0 && !(subject.original_at(exit).is(ZYDIS_MNEMONIC_RET) && subject.is_certainly_called()))
        throw Fault("the filter of the exit at {:#x} uses a red zone that may be needed", exit);
    subject.expect_row(push.address, exit, skipped);

    const Decoded load = patched.decode(push.end());
    const ZydisDecodedOperandMem* chosen = load.memory_at(1);
    expect(has_rcx(load, ZYDIS_MNEMONIC_MOV) && chosen && chosen->segment == ZYDIS_REGISTER_FS &&
               chosen->base == ZYDIS_REGISTER_NONE && chosen->index == ZYDIS_REGISTER_NONE &&
               subject.has_displacement(load, channel::DemotionField::Kind::kChosen),
           load);
    const Decoded add = patched.decode(load.end());
    const ZydisDecodedOperandMem* sum = add.memory_at(1);
    expect(has_rcx(add, ZYDIS_MNEMONIC_LEA) && sum && sum->base == ZYDIS_REGISTER_RSP &&
               sum->index == ZYDIS_REGISTER_RCX && sum->scale == 1 && sum->disp.value == skipped + 8,
           add);
    const Decoded branch = patched.decode(add.end());
    expect(branch.is(ZYDIS_MNEMONIC_JRCXZ), branch);
    for (uint64_t address : {load.address, add.address, branch.address})
        subject.expect_row(address, exit, skipped + 8);
    return FilterExits{check_restoring(subject, branch.destination(), exit, skipped),
                       check_restoring(subject, branch.end(), exit, skipped)};
}

}  // namespace luge::verifier
