// System calls without the C library. They give the result, or the negated error number.
#pragma once

#include <sys/syscall.h>

static inline __attribute__((always_inline)) long inline_call(long number, long a, long b, long c, long d,
                                                              long e) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
                     : "rcx", "r11", "memory");
    return number;
}

#define FIRST_SIX(call, number, a, b, c, d, e, ...) \
    call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))
#define CALL_BY(call, ...) FIRST_SIX(call, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define OWN_CALL(...) CALL_BY(inline_call, __VA_ARGS__)
