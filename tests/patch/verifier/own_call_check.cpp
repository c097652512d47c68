#include "patch/verifier/own_call_check.h"

#include "channel/own_call.h"

namespace luge::verifier {
namespace {

constexpr int64_t kRedZone = 128;

bool is_legacy_call(const Decoded& instruction) {
    return instruction.is(ZYDIS_MNEMONIC_INT) && instruction.operands[0].imm.value.u == 0x80;
}

class Reader {
public:
    Reader(const Subject& subject, uint64_t at, uint64_t due) : subject_(subject), at_(at), due_(due) {}

    void read_for_thread_pointer(const Decoded& original) {
        expect(next(0).stack_move() == kRedZone);
        const Decoded push = next(kRedZone);
        expect(push.is(ZYDIS_MNEMONIC_PUSH) && push.register_at(0) == widest(original.register_at(0)));
        read_hook(channel::hook_payload(channel::kThreadPointerHook, false), kRedZone + 8);
        expect(next(kRedZone + 8).stack_move() == -kRedZone - 8);
        read_jump();
    }

    void read_for_system_call(const Decoded& original) {
        read_hook(channel::hook_payload(channel::kOwnCallHook, false), 0);
        const uint64_t after_probe = at_;
        read_jump();
        expect(at_ == after_probe + channel::kToCopyOfCall && next(0).is(ZYDIS_MNEMONIC_SYSCALL));
        due_ = original.end();
        // The stub may use %rcx, which the system call has spoilt anyway.
        const Decoded move = next(0);
        expect(move.is(ZYDIS_MNEMONIC_MOV) && move.register_at(0) == ZYDIS_REGISTER_RCX &&
               move.register_at(1) == ZYDIS_REGISTER_RAX);
        const Decoded if_zero = next(0);
        read_hook(channel::hook_payload(channel::kOwnCallHook, true), 0);
        expect(if_zero.is(ZYDIS_MNEMONIC_JRCXZ) && if_zero.destination() == at_ &&
               at_ == after_probe + channel::kPastCopyOfCall);
        read_jump();
    }

    void read_for_legacy_call(const Decoded& original) {
        read_hook(channel::hook_payload(channel::kLegacyCallHook, false), 0);
        const uint64_t after_probe = at_;
        read_jump();
        expect(at_ == after_probe + channel::kToCopyOfCall && is_legacy_call(next(0)));
        due_ = original.end();
        read_swap();
        const Decoded if_zero = next(0);
        read_swap();
        read_hook(channel::hook_payload(channel::kLegacyCallHook, true), 0);
        expect(at_ == after_probe + channel::kPastCopyOfLegacyCall);
        read_jump();
        expect(if_zero.is(ZYDIS_MNEMONIC_JRCXZ) && if_zero.destination() == at_);
        read_swap();
        read_jump();
    }

private:
    void read_swap() {
        const Decoded swap = next(0);
        expect(swap.is(ZYDIS_MNEMONIC_XCHG) && swap.info.operand_width == 64 &&
               swap.register_at(0) == ZYDIS_REGISTER_RCX && swap.register_at(1) == ZYDIS_REGISTER_RAX);
    }

    void expect(bool is_sound) const {
        if (!is_sound) throw Fault("the stub for the system call at {:#x} is wrong before {:#x}", due_, at_);
    }

    Decoded next(int64_t depth) {
        subject_.expect_row(at_, due_, depth);
        const Decoded instruction = subject_.patched.decode(at_);
        at_ = instruction.end();
        return instruction;
    }

    void read_hook(uint32_t payload, int64_t depth) {
        expect(next(depth).stack_move() == kRedZone);
        const Decoded push = next(depth + kRedZone);
        expect(push.is(ZYDIS_MNEMONIC_PUSH) && push.info.operand_width == 64 &&
               push.info.raw.imm[0].value.u == payload);
        const Decoded call = next(depth + kRedZone + 8);
        expect(call.is(ZYDIS_MNEMONIC_CALL) &&
               call.relative_address(0) ==
                   subject_.patched.stubs_address() + 8 * static_cast<uint64_t>(channel::Probe::kHook));
    }

    void read_jump() {
        const Decoded jump = next(0);
        expect(jump.is_direct_jump() && jump.destination() == due_);
    }

    const Subject& subject_;
    uint64_t at_;
    uint64_t due_;
};

}  // namespace

bool is_own_call_stub(const Subject& subject, uint64_t at, uint64_t due) {
    const Decoded original = subject.original_at(due);
    if (!original.is(ZYDIS_MNEMONIC_SYSCALL) && !original.is(ZYDIS_MNEMONIC_WRFSBASE) &&
        !is_legacy_call(original))
        return false;
    if (!subject.function.essential) throw Fault("it hooks a system call, but is not essential");
    if (Reader reader(subject, at, due); original.is(ZYDIS_MNEMONIC_SYSCALL))
        reader.read_for_system_call(original);
    else if (is_legacy_call(original))
        reader.read_for_legacy_call(original);
    else
        reader.read_for_thread_pointer(original);
    return true;
}

}  // namespace luge::verifier
