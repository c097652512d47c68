// Each own call is shown to the other hooks as the call of the C library's `syscall` that would do the same.
#include "runtime/x86_64/own_calls.h"

#include <linux/sched.h>

#include "runtime/hooks.h"
#include "runtime/safe_read.h"
#include "runtime/sandbox/filters.h"
#include "runtime/x86_64/legacy_calls.h"

namespace luge::runtime {
namespace {

using channel::Hook;

constexpr unsigned kArguments = NativeCall::kArguments;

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
bool is_vfork(const NativeCall& call) {
    auto shares_stack = [](uint64_t flags, uint64_t stack) { return (flags & CLONE_VM) != 0 && stack == 0; };
    switch (call.number) {
        case SYS_clone:
            return shares_stack(call.arguments[0], call.arguments[1]);
        case SYS_clone3:
            return shares_stack(value_at<uint64_t>(call.arguments[0]),
                                value_at<uint64_t>(call.arguments[0] + offsetof(clone_args, stack)));
        default:
            return call.number == SYS_vfork;
    }
}

// Runs the hooks at the entry, which may change the arguments. Returns the function that is to make the call.
decltype(&make_call) run_entry_hooks(const SavedRegisters& registers, NativeCall& wanted) {
    SavedRegisters call;
    if (is_vfork(wanted)) {
        stack_of_vfork = registers.stack();
        make_synthetic_call(call, registers, Hook::kVfork, false);
        on_hook(call);
    }
    make_synthetic_call(call, registers, Hook::kSyscall, false);
    call.go_to(make_call);
    call.argument(0) = wanted.number;
    for (unsigned index = 0; index < kArguments; index++) call.argument(index + 1) = wanted.arguments[index];
    on_hook(call);
    for (unsigned index = 0; index < kArguments; index++) wanted.arguments[index] = call.argument(index + 1);
    return reinterpret_cast<decltype(&make_call)>(call.stub_address);
}

long call_by(decltype(&make_call) function, const NativeCall& call) {
    const uint64_t* arguments = call.arguments;
    return function(call.number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
}

}  // namespace

void before_own_call(SavedRegisters& registers) {
    NativeCall call{.number = static_cast<uint32_t>(registers.rax)};
    for (unsigned index = 0; index < kArguments; index++) call.arguments[index] = argument(registers, index);
    // A call that a filter may deny is made at its original address: a handler for SIGSYS may look at the
    // address, and a filter may allow the call only from there.
    const seccomp_data wanted =
        system_call(call.number, registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8);
    if (has_filters.load() &&
        (call.number == SYS_rt_sigaction ? !allow(own_filters(), wanted) : is_denied(wanted)))
        return;

    if (const auto instead = run_entry_hooks(registers, call); instead != make_call) {
        registers.rax = call_by(instead, call);
        registers.stub_address += channel::kPastCopyOfCall;
        return;
    }
    for (unsigned index = 0; index < kArguments; index++) {
        uint64_t& given = argument(registers, index);
        if (given == call.arguments[index]) continue;
        replacement = {given, call.arguments[index], index};
        given = replacement.runtimes;
    }
    registers.stub_address += channel::kToCopyOfCall;
}

void before_legacy_call(SavedRegisters& registers) {
    if (has_filters.load() && is_denied(as_filters_see_legacy_call(registers))) return;
    NativeCall call{};
    if (!translate_legacy_call(registers, call)) return;
    const auto instead = run_entry_hooks(registers, call);
    // Luge's variables lie beyond what 32 bits can point to, so an exec is made as a native call.
    if (instead == make_call && call.number != SYS_execve && call.number != SYS_execveat) {
        registers.stub_address += channel::kToCopyOfCall;
        return;
    }
    const uint64_t number = registers.rax;
    registers.rax = call_by(instead, call);
    after_own_call(registers);
    if (static_cast<long>(registers.rax) == kRefused)
        registers.rax = number;  // a filter allows only the legacy call
    else
        registers.stub_address += channel::kPastCopyOfLegacyCall;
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
