// For `gcc -include`: has a program make these system calls by instructions of its own. They are inline, or
// with WRAPPER in the function `own_call` of own_call.c.
#define _GNU_SOURCE
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../cases/own_calls.h"

#ifdef WRAPPER
long own_call(long number, long a, long b, long c, long d, long e);
#else
#define own_call inline_call
#endif

static inline long or_minus_one(long result) { return result < 0 ? -1 : result; }

static inline int own_clone(int (*function)(void*), char* stack, long flags, void* argument, void* unused,
                            void* pointer) {
    void** top = (void**)stack - 2;
    top[0] = function, top[1] = argument;
    register void* r8 __asm__("r8") = pointer;
    long result = SYS_clone;
    __asm__ volatile(
        "syscall; test %%eax, %%eax; jnz 1f; pop %%rax; pop %%rdi; call *%%rax;"
        "mov %%eax, %%edi; mov $60, %%eax; syscall; 1:"
        : "+a"(result)
        : "D"(flags), "S"(top), "d"(unused), "r"(r8)
        : "rcx", "r11", "memory");
    return result;
}

#define syscall(...) or_minus_one(CALL_BY(own_call, __VA_ARGS__))
#define prctl(...) syscall(SYS_prctl, __VA_ARGS__)
#define arch_prctl(...) syscall(SYS_arch_prctl, __VA_ARGS__)
#define execv(path, words) syscall(SYS_execve, path, words, environ)
#define clone own_clone
