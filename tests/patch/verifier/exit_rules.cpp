// A jump is certainly an exit where the unwind rules show no frame and the jump has no table.
#include "patch/verifier/exit_rules.h"

#include "patch/verifier/equivalence.h"

namespace luge::verifier {
namespace {

bool could_use_table(const Subject& subject, const Step& jump) {
    Decoded decoded = subject.original_at(jump.address);
    if (const ZydisDecodedOperandMem* memory = decoded.memory_at(0))
        return memory->index != ZYDIS_REGISTER_NONE;
    return std::ranges::any_of(subject.ranges, [&](patch::CodeRange range) {
        return std::ranges::any_of(subject.original.targets_in(range), [&](const Target& target) {
            return target.way == Target::Way::kTable ||
                   (target.way == Target::Way::kConstant && target.address != subject.function.address);
        });
    });
}

uint64_t slot_behind(const Subject& subject, uint64_t entry) {
    constexpr int kMostSteps = 3;
    for (int count = 0; count < kMostSteps; count++) {
        Decoded instruction = subject.original_at(entry);
        if (instruction.is(ZYDIS_MNEMONIC_JMP)) return instruction.relative_address(0);
        entry = instruction.end();
    }
    return 0;
}

}  // namespace

bool needs_exit_probe(const Subject& subject, const Step& step) {
    auto frameless = [&] { return subject.original.file().is_frameless(step.address).value_or(true); };
    switch (step.kind) {
        case Kind::kReturn:
            return true;
        case Kind::kJump:
        case Kind::kConditional:
            return !subject.contains(step.destination) && frameless();
        case Kind::kIndirectJump:
            return frameless() && !could_use_table(subject, step);
        default:
            return false;
    }
}

void check_exit_probe(const Subject& subject, const Step& step, channel::Probe probe,
                      const Decoded& payload) {
    constexpr int64_t kRedZone = 128;
    bool leaves =
        (step.kind == Kind::kJump || step.kind == Kind::kConditional) && !subject.contains(step.destination);
    uint64_t value = payload.info.raw.imm[0].value.u;
    bool right = false;
    if (probe == channel::Probe::kExit) {
        right = (step.kind == Kind::kReturn || leaves) && value == subject.id();
    } else if (probe == channel::Probe::kTailCall) {
        uint64_t index = value - PatchedCode::kFirstId;
        right = leaves && index < subject.plan.functions.size() &&
                subject.plan.functions[index].address == step.destination;
    } else if (step.kind == Kind::kIndirectJump) {
        right = has_operand_of(payload, subject.original_at(step.address), kRedZone);
    } else {
        right = leaves && payload.relative_address(0) != 0 &&
                payload.relative_address(0) == slot_behind(subject, step.destination);
    }
    if (!right)
        throw Fault("the exit probe for {:#x} tells of something else than happens there", step.address);
}

}  // namespace luge::verifier
