// What a stub and the runtime agree on for an *own call*: a system call that the program makes by an
// instruction of its own, and so bypassing the hooks in the C library. On x86-64 the stub is:
//
//     probe kOwnCallHook, entry
//     jmp   the `syscall`             the runtime passes this by if it wants to learn the result
//     syscall
//     mov   %rax, %rcx                a new child must not touch its stack or its thread pointer yet
//     jrcxz 1f
//     probe kOwnCallHook, exit
//  1: jmp   what follows the `syscall`
//
// A `wrfsbase` has kThreadPointerHook before it, with the stack pointer at a copy of its operand.
#pragma once

#include <sys/syscall.h>

#include <cstdint>

#include "channel/adapter.h"

namespace luge::channel {

inline constexpr uint32_t kOwnCallHook = kWrapperHook - 1;
inline constexpr uint32_t kThreadPointerHook = kWrapperHook - 2;

// Distances from the end of the first probe: to the stub's own `syscall`, and to the final `jmp`.
inline constexpr uint32_t kToCopyOfCall = 5;
inline constexpr uint32_t kPastCopyOfCall = 28;

// Whether the runtime has work to do at a system call. The number has 32 bits, since the kernel ignores the
// rest.
constexpr bool is_hooked_system_call(uint32_t number) {
    switch (number) {
        case SYS_arch_prctl:
        case SYS_clone:
        case SYS_clone3:
        case SYS_execve:
        case SYS_execveat:
        case SYS_fork:
        case SYS_mlockall:
        case SYS_prctl:
        case SYS_rt_sigaction:
        case SYS_seccomp:
        case SYS_vfork:
            return true;
        default:
            return false;
    }
}

}  // namespace luge::channel
