// A guard saves %rax and %rcx, leaves the difference of the two addresses in %rcx, and restores both.
#include "patch/verifier/guard_check.h"

#include "patch/verifier/equivalence.h"

namespace luge::verifier {
namespace {

constexpr int64_t kRedZone = 128;

class GuardReader {
public:
    GuardReader(const Subject& subject, uint64_t at, uint64_t jump)
        : subject_(subject), at_(at), jump_(jump) {}

    Guard read() {
        require(next(ZYDIS_MNEMONIC_LEA, ZYDIS_REGISTER_RSP, 0).stack_move() == kRedZone);
        next(ZYDIS_MNEMONIC_PUSH, ZYDIS_REGISTER_RAX, kRedZone);
        next(ZYDIS_MNEMONIC_PUSH, ZYDIS_REGISTER_RCX, kRedZone + 8);
        Decoded original = subject_.original_at(jump_);
        require(has_operand_of(next(ZYDIS_MNEMONIC_PUSH, original.register_at(0), kSaved), original, kSaved));
        next(ZYDIS_MNEMONIC_POP, ZYDIS_REGISTER_RCX, kSaved + 8);
        next(ZYDIS_MNEMONIC_NOT, ZYDIS_REGISTER_RCX, kSaved);
        Guard guard{next(ZYDIS_MNEMONIC_LEA, ZYDIS_REGISTER_RAX, kSaved).relative_address(1) - 1};
        ZydisDecodedOperandMem sum = next(ZYDIS_MNEMONIC_LEA, ZYDIS_REGISTER_RCX, kSaved).operands[1].mem;
        require(sum.base == ZYDIS_REGISTER_RAX && sum.index == ZYDIS_REGISTER_RCX && sum.scale == 1 &&
                sum.disp.value == 0);
        uint64_t hit = next(ZYDIS_MNEMONIC_JRCXZ, ZYDIS_REGISTER_NONE, kSaved).destination();
        restore_at(jump_destination(kSaved));
        guard.on_miss = at_;
        restore_at(hit);
        guard.on_hit = jump_destination(0);
        return guard;
    }

private:
    static constexpr int64_t kSaved = kRedZone + 16;

    void require(bool condition) const {
        if (!condition) throw Fault("the guard of the jump at {:#x} is wrong", jump_);
    }

    Decoded next(ZydisMnemonic mnemonic, ZydisRegister first, int64_t depth) {
        subject_.expect_row(at_, jump_, depth);
        Decoded instruction = subject_.patched.decode(at_);
        require(instruction.is(mnemonic) && instruction.register_at(0) == first);
        at_ = instruction.end();
        return instruction;
    }

    uint64_t jump_destination(int64_t depth) {
        Decoded jump = next(ZYDIS_MNEMONIC_JMP, ZYDIS_REGISTER_NONE, depth);
        require(jump.is_direct());
        return jump.destination();
    }

    void restore_at(uint64_t at) {
        at_ = at;
        next(ZYDIS_MNEMONIC_POP, ZYDIS_REGISTER_RCX, kSaved);
        next(ZYDIS_MNEMONIC_POP, ZYDIS_REGISTER_RAX, kRedZone + 8);
        require(next(ZYDIS_MNEMONIC_LEA, ZYDIS_REGISTER_RSP, kRedZone).stack_move() == -kRedZone);
    }

    const Subject& subject_;
    uint64_t at_;
    uint64_t jump_;
};

}  // namespace

std::optional<Guard> read_guard(const Subject& subject, uint64_t at, uint64_t jump) {
    const Step* step = subject.original.step_at(jump);
    if (!step || step->kind != Kind::kIndirectJump || subject.patched.decode(at).stack_move() != kRedZone)
        return std::nullopt;
    return GuardReader(subject, at, jump).read();
}

}  // namespace luge::verifier
