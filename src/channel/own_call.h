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
// `int $0x80` makes a *legacy call*, which has the numbers and structures of i386 and leaves %rcx alone:
//
//     probe kLegacyCallHook, entry
//     jmp   the `int`
//     int   $0x80
//     xchg  %rax, %rcx
//     jrcxz 1f
//     xchg  %rax, %rcx
//     probe kLegacyCallHook, exit
//     jmp   what follows the `int`
//  1: xchg  %rax, %rcx
//     jmp   what follows the `int`
//
// A `wrfsbase` has kThreadPointerHook before it, with the stack pointer at a copy of its operand.
#pragma once

#include <sys/syscall.h>

#include <cstdint>

#include "channel/adapter.h"

namespace luge::channel {

inline constexpr uint32_t kOwnCallHook = kWrapperHook - 1;
inline constexpr uint32_t kThreadPointerHook = kWrapperHook - 2;
inline constexpr uint32_t kLegacyCallHook = kWrapperHook - 3;

// Distances from the end of the first probe: to the stub's own system call, and to the `jmp` after the
// second.
inline constexpr uint32_t kToCopyOfCall = 5;
inline constexpr uint32_t kPastCopyOfCall = 28;
inline constexpr uint32_t kPastCopyOfLegacyCall = 29;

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

inline constexpr uint32_t kNoSystemCall = UINT32_MAX;

// The number on x86-64 of a legacy call that needs a hook, or kNoSystemCall. A legacy call cannot set the
// base of %fs, and a signal handler that it installs runs as 32-bit code.
constexpr uint32_t native_number(uint32_t legacy_number) {
    constexpr struct {
        uint32_t legacy;
        uint32_t native;
    } kCalls[] = {{2, SYS_fork},       {11, SYS_execve},    {120, SYS_clone},
                  {152, SYS_mlockall}, {172, SYS_prctl},    {190, SYS_vfork},
                  {354, SYS_seccomp},  {358, SYS_execveat}, {435, SYS_clone3}};
    for (const auto& call : kCalls)
        if (call.legacy == legacy_number) return call.native;
    return kNoSystemCall;
}

}  // namespace luge::channel
