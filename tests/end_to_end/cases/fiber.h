// Sets up a ucontext fiber for the cases.
#pragma once

#include <stddef.h>
#include <ucontext.h>

static inline void make_fiber(ucontext_t* fiber, void (*body)(void), void* stack, size_t size,
                              ucontext_t* next) {
    getcontext(fiber);
    fiber->uc_stack.ss_sp = stack;
    fiber->uc_stack.ss_size = size;
    fiber->uc_link = next;
    makecontext(fiber, body, 0);
}
