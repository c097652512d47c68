// Each own call is shown to the other hooks as the call of the C library's `syscall` that would do the same.
#include "runtime/x86_64/own_calls.h"

#include <linux/sched.h>

#include "runtime/hooks.h"
#include "runtime/safe_read.h"
#include "runtime/sandbox/filters.h"

namespace luge::runtime {
namespace {

using channel::Hook;

// No hooked system call has a sixth argument.
constexpr unsigned kArguments = 5;

// A hook may replace one argument, but the program counts on `syscall` to leave those registers alone.
struct Replacement {
    uint64_t programs;
    uint64_t runtimes;  // 0 if there is none
    unsigned index;
};
constinit __thread Replacement replacement{};
constinit __thread uintptr_t stack_of_vfork = 0;

uint64_t& argument(SavedRegisters& registers, unsigned index) {
    return index == 3 ? registers.r10 : registers.argument(index);
}

void make_synthetic_call(SavedRegisters& call, const SavedRegisters& registers, Hook hook, bool is_exit) {
    call.stand_in_for(registers.stack());
    call.kind = registers.kind;
    call.payload = channel::hook_payload(static_cast<uint32_t>(hook), is_exit);
    call.rax = registers.rax;
}

// Stands for the rest of the C library's `syscall`, which a hook may call.
long make_call(long number, long a, long b, long c, long d, long e) { return sys(number, a, b, c, d, e); }

// Whether the child is going to run on the caller's stack.
bool is_vfork(const SavedRegisters& registers) {
    auto shares_stack = [](uint64_t flags, uint64_t stack) { return (flags & CLONE_VM) != 0 && stack == 0; };
    switch (static_cast<uint32_t>(registers.rax)) {
        case SYS_clone:
            return shares_stack(registers.rdi, registers.rsi);
        case SYS_clone3:
            return shares_stack(value_at<uint64_t>(registers.rdi),
                                value_at<uint64_t>(registers.rdi + offsetof(clone_args, stack)));
        default:
            return static_cast<uint32_t>(registers.rax) == SYS_vfork;
    }
}

}  // namespace

void before_own_call(SavedRegisters& registers) {
    const auto number = static_cast<uint32_t>(registers.rax);
    // A call that a filter may deny is made at its original address: a handler for SIGSYS may look at the
    // address, and a filter may allow the call only from there.
    const seccomp_data wanted =
        system_call(number, registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8);
    if (has_filters.load() &&
        (number == SYS_rt_sigaction ? !allow(own_filters(), wanted) : is_denied(wanted)))
        return;

    SavedRegisters call;
    if (is_vfork(registers)) {
        stack_of_vfork = registers.stack();
        make_synthetic_call(call, registers, Hook::kVfork, false);
        on_hook(call);
    }
    make_synthetic_call(call, registers, Hook::kSyscall, false);
    call.go_to(make_call);
    call.argument(0) = number;
    for (unsigned index = 0; index < kArguments; index++)
        call.argument(index + 1) = argument(registers, index);
    on_hook(call);

    if (const auto instead = reinterpret_cast<decltype(&make_call)>(call.stub_address);
        instead != make_call) {
        registers.rax = instead(number, call.rsi, call.rdx, call.rcx, call.r8, call.r9);
        registers.stub_address += channel::kPastCopyOfCall;
        return;
    }
    for (unsigned index = 0; index < kArguments; index++) {
        uint64_t& given = argument(registers, index);
        if (given == call.argument(index + 1)) continue;
        replacement = {given, call.argument(index + 1), index};
        given = replacement.runtimes;
    }
    registers.stub_address += channel::kToCopyOfCall;
}

void after_own_call(SavedRegisters& registers) {
    // The child of a vfork may have left a replacement behind.
    if (uint64_t& given = argument(registers, replacement.index); given == replacement.runtimes && given != 0)
        given = replacement.programs;
    replacement.runtimes = 0;

    SavedRegisters call;
    if (registers.result() > 0 && stack_of_vfork == registers.stack()) {
        stack_of_vfork = 0;
        make_synthetic_call(call, registers, Hook::kVfork, true);
        on_hook(call);
    }
    make_synthetic_call(call, registers, Hook::kSyscall, true);
    on_hook(call);
}

}  // namespace luge::runtime
