// Does a probe's work from a signal handler, and moves the interrupted thread past it.
//
// A probe needs stack that the program does not, so an overflow comes there first. The signal then arrives on
// an alternate stack. Finishing the probe there lets the program go on to the very instruction and address at
// which it overflows untraced, if it does at all.
#pragma once

#include <ucontext.h>

#include <cstdint>

namespace luge::runtime {

// Returns false, with nothing changed, unless it was Luge's use of the stack that faulted at that address.
bool pass_overflow(ucontext_t& context, uintptr_t fault_address);
// Does the work of the routine that the thread is about to call. Returns false, with nothing changed, if it
// is at no such call.
bool pass_routine_call(ucontext_t& context);

}  // namespace luge::runtime
