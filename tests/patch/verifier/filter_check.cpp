#include "patch/verifier/filter_check.h"

#include "patch/verifier/counting_check.h"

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

// Whether the only way to the exit passes `add $N, %rsp`, and nothing after that sets a flag.
bool has_flags_of_stack_pointer(const Subject& subject, uint32_t at) {
    auto is_real = [](const Target& target) {
        return target.way == Target::Way::kBranch || target.way == Target::Way::kCertain;
    };
    while (std::ranges::none_of(subject.original.targets_in({at, 1}), is_real)) {
        const Step* step = subject.original.step_over(at - 1);
        if (step == nullptr || step->kind != Kind::kPlain) return false;
        at = step->address;
        const Decoded before = subject.original_at(at);
        const ZydisAccessedFlags* flags = before.info.cpu_flags;
        if (flags != nullptr && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) != 0)
            return before.is(ZYDIS_MNEMONIC_ADD) && before.register_at(0) == ZYDIS_REGISTER_RSP &&
                   before.info.raw.imm[0].value.s > 0;
    }
    return false;
}

// Returns the address after the instruction that clears the flags again, if they are not dead.
uint64_t check_flags(const Subject& subject, uint64_t at, uint64_t exit) {
    const Decoded test = subject.patched.decode(at);
    if (test.is(ZYDIS_MNEMONIC_TEST) && test.register_at(0) == ZYDIS_REGISTER_RSP &&
        test.register_at(1) == ZYDIS_REGISTER_RSP && has_flags_of_stack_pointer(subject, exit)) {
        subject.expect_row(at, exit, 0);
        return test.end();
    }
    const Decoded original = subject.original_at(exit);
    if (!original.is_direct() || !is_dead(subject, original.destination(), ZYDIS_REGISTER_RFLAGS))
        throw Fault("the filter of the exit at {:#x} spoils the flags", exit);
    return at;
}

bool has_chosen(const Subject& subject, const Decoded& instruction, size_t operand) {
    const ZydisDecodedOperandMem* chosen = instruction.memory_at(operand);
    return chosen != nullptr && chosen->segment == ZYDIS_REGISTER_FS && chosen->base == ZYDIS_REGISTER_NONE &&
           chosen->index == ZYDIS_REGISTER_NONE &&
           subject.has_displacement(instruction, channel::DemotionField::Kind::kChosen);
}

FilterExits read_comparison(const Subject& subject, const Decoded& compare, uint64_t exit) {
    expect(compare.register_at(1) == ZYDIS_REGISTER_RSP, compare);
    const Decoded branch = subject.patched.decode(compare.end());
    expect(branch.is(ZYDIS_MNEMONIC_JZ), branch);
    subject.expect_row(branch.address, exit, 0);
    return {check_flags(subject, branch.destination(), exit), check_flags(subject, branch.end(), exit)};
}

}  // namespace

std::optional<FilterExits> read_exit_filter(const Subject& subject, uint64_t at, uint64_t exit) {
    const PatchedCode& patched = subject.patched;
    const Decoded first = patched.decode(at);
    if (first.is(ZYDIS_MNEMONIC_CMP) && has_chosen(subject, first, 0))
        return read_comparison(subject, first, exit);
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
    expect(has_rcx(load, ZYDIS_MNEMONIC_MOV) && has_chosen(subject, load, 1), load);
    const Decoded invert = patched.decode(load.end());
    expect(has_rcx(invert, ZYDIS_MNEMONIC_NOT), invert);
    const Decoded add = patched.decode(invert.end());
    const ZydisDecodedOperandMem* sum = add.memory_at(1);
    expect(has_rcx(add, ZYDIS_MNEMONIC_LEA) && sum && sum->base == ZYDIS_REGISTER_RSP &&
               sum->index == ZYDIS_REGISTER_RCX && sum->scale == 1 && sum->disp.value == skipped + 8 + 1,
           add);
    const Decoded branch = patched.decode(add.end());
    expect(branch.is(ZYDIS_MNEMONIC_JRCXZ), branch);
    for (uint64_t address : {load.address, invert.address, add.address, branch.address})
        subject.expect_row(address, exit, skipped + 8);
    return FilterExits{check_restoring(subject, branch.destination(), exit, skipped),
                       check_restoring(subject, branch.end(), exit, skipped)};
}

}  // namespace luge::verifier
