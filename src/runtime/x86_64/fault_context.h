// Translates the context of a fault between the stubs, where the thread is, and the program's own code, where
// its handler must believe it to be.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace luge::runtime {

// Fills in `info`, which the kernel leaves blank for a handler without SA_SIGINFO.
void infer_info(int signal, siginfo_t& info, const ucontext_t& context);

// Deals with a signal that would not have come untraced, and returns whether this was one.
bool absorb_fault(const siginfo_t& info, ucontext_t& context);

// Before the handler, present_fault() makes the context show the original code. After it, resume_fault()
// leads back to the stub, and returns the `restorer` that present_fault() was given.
void present_fault(siginfo_t& info, ucontext_t& context, uintptr_t restorer);
uintptr_t resume_fault(ucontext_t& context);
bool is_presented(const ucontext_t& context);

}  // namespace luge::runtime
