#include "patch/verifier/own_call_check.h"

#include "channel/increment.h"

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
        read_hook_with(channel::kThreadPointerHook, widest(original.register_at(0)));
        read_jump();
    }

    uint64_t read_hook_with(uint32_t hook, ZydisRegister operand) {
        expect(next(0).stack_move() == kRedZone);
        const Decoded push = next(kRedZone);
        expect(push.is(ZYDIS_MNEMONIC_PUSH) && push.register_at(0) == operand);
        read_hook(channel::hook_payload(hook, false), kRedZone + 8);
        expect(next(kRedZone + 8).stack_move() == -kRedZone - 8);
        return at_;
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
        if (!is_sound) throw Fault("the stub for the instruction at {:#x} is wrong before {:#x}", due_, at_);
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
    if (!subject.function.essential || subject.function.demote.count != 0)
        throw Fault("it hooks a system call, but is not essential or can be demoted");
    if (Reader reader(subject, at, due); original.is(ZYDIS_MNEMONIC_SYSCALL))
        reader.read_for_system_call(original);
    else if (is_legacy_call(original))
        reader.read_for_legacy_call(original);
    else
        reader.read_for_thread_pointer(original);
    return true;
}

bool needs_increment_hook(const Subject& subject, uint64_t due) {
    if (!subject.function.essential || value_at<uint8_t>(subject.original.file().bytes_at(due)) != 0xf0)
        return false;
    const Decoded original = subject.original_at(due);
    const ZydisDecodedOperandMem* count = original.memory_at(0);
    const bool may_add_one = original.is(ZYDIS_MNEMONIC_INC) || original.is(ZYDIS_MNEMONIC_XADD) ||
                             (original.is(ZYDIS_MNEMONIC_ADD) &&
                              (original.info.raw.imm[0].size == 0 || original.info.raw.imm[0].value.u == 1));
    const ElfReader::Section* constants = subject.original.file().section_named(".rodata");
    return may_add_one && original.info.operand_width == 64 && count->disp.value == 0 &&
           count->index == ZYDIS_REGISTER_NONE && count->base != ZYDIS_REGISTER_RSP &&
           count->base != ZYDIS_REGISTER_RIP && count->base != ZYDIS_REGISTER_NONE && constants != nullptr &&
           !std::ranges::search(constants->bytes(), std::string_view("_coz_get_counter")).empty() &&
           std::ranges::count(subject.plan.unhooked_calls, due) == 0;
}

uint64_t read_increment_hook(const Subject& subject, uint64_t at, uint64_t due) {
    return Reader(subject, at, due)
        .read_hook_with(channel::kIncrementHook, subject.original_at(due).memory_at(0)->base);
}

}  // namespace luge::verifier
