#include "runtime/x86_64/legacy_calls.h"

#include <linux/audit.h>
#include <linux/sched.h>
#include <sys/prctl.h>

#include "channel/own_call.h"
#include "runtime/bytes.h"
#include "runtime/environment.h"
#include "runtime/safe_read.h"

namespace luge::runtime {
namespace {

struct LegacyFilter {
    uint16_t size;
    uint32_t address;
};

__thread Scratch lists_of_exec;

void widen_filter(NativeCall& call) {
    const auto filter = value_at<LegacyFilter>(call.arguments[2]);
    call.filter = {filter.size, reinterpret_cast<sock_filter*>(uintptr_t{filter.address})};
    call.arguments[2] = reinterpret_cast<uintptr_t>(&call.filter);
}

// Counts the null at the end too, for which a null list stands. Returns 0 if the list cannot be read.
size_t count_pointers(uintptr_t list) {
    if (list == 0) return 1;
    uint32_t pointer = 0;
    for (size_t count = 1; read_safely(&pointer, list, sizeof pointer) == sizeof pointer; count++) {
        if (pointer == 0) return count;
        list += sizeof pointer;
    }
    return 0;
}

void widen_list(uint64_t& list, size_t count, uint64_t* to) {
    for (size_t index = 0; index + 1 < count; index++)
        to[index] = load<uint32_t>(reinterpret_cast<uint32_t*>(list) + index);
    to[count - 1] = 0;
    list = reinterpret_cast<uintptr_t>(to);
}

bool widen_lists(uint64_t& words, uint64_t& variables) {
    const size_t word_count = count_pointers(words);
    const size_t variable_count = count_pointers(variables);
    if (word_count == 0 || variable_count == 0 ||
        !grow(lists_of_exec, (word_count + variable_count) * sizeof(uint64_t)))
        return false;
    auto* room = reinterpret_cast<uint64_t*>(lists_of_exec.bytes);
    widen_list(words, word_count, room);
    widen_list(variables, variable_count, room + word_count);
    return true;
}

// Here CLONE_SETTLS fills a segment descriptor, and leaves the thread pointer alone.
NativeCall clone_with(uint64_t flags, uint64_t stack) {
    return {SYS_clone, {flags & ~uint64_t{CLONE_SETTLS}, stack}};
}

}  // namespace

seccomp_data as_filters_see_legacy_call(const SavedRegisters& registers) {
    seccomp_data call = system_call(static_cast<uint32_t>(registers.rax), registers.rbx, registers.rcx,
                                    registers.rdx, registers.rsi, registers.rdi);
    call.arch = AUDIT_ARCH_I386;
    return call;
}

bool translate_legacy_call(const SavedRegisters& registers, NativeCall& call) {
    call.number = channel::native_number(static_cast<uint32_t>(registers.rax));
    const seccomp_data given = as_filters_see_legacy_call(registers);
    uint64_t* arguments = call.arguments;
    for (unsigned index = 0; index < NativeCall::kArguments; index++)
        arguments[index] = static_cast<uint32_t>(given.args[index]);
    switch (call.number) {
        case SYS_clone:
            call = clone_with(arguments[0], arguments[1]);
            return true;
        case SYS_clone3:
            call = clone_with(value_at<uint64_t>(arguments[0]),
                              value_at<uint64_t>(arguments[0] + offsetof(clone_args, stack)));
            return true;
        case SYS_prctl:
            if (arguments[0] == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_FILTER) widen_filter(call);
            return true;
        case SYS_seccomp:
            if (arguments[0] == SECCOMP_SET_MODE_FILTER) widen_filter(call);
            return true;
        case SYS_execve:
            return widen_lists(arguments[1], arguments[2]);
        case SYS_execveat:
            return widen_lists(arguments[2], arguments[3]);
        default:
            return true;
    }
}

}  // namespace luge::runtime
