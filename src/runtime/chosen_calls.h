// Chooses the calls of demoted functions that are timed, and keeps track of those that are open.
//
// None of this blocks signals or makes a system call. A handler that interrupts it leaves the list of open
// calls as it found it, or leaves by a jump, which ends them.
#pragma once

#include "runtime/thread.h"

namespace luge::runtime {

// The stack pointer at the entry of the thread's innermost open chosen call, or 0. Exit filters and probes.S
// read it.
extern "C" [[gnu::visibility("hidden")]] __thread std::atomic<uintptr_t> luge_chosen_call;

// Opens a chosen call and restarts its function's countdown. `payload` is the counter's index plus one, and
// negative if the thread has no counters. Returns the payload of the call's entry record.
uint32_t choose_call(int32_t payload, uintptr_t stack);
// Ends the chosen calls that a probe ends, by the same rules as the recorder's stack builder.
void follow_chosen_calls(channel::Probe probe, uintptr_t stack, uint32_t payload);
// Ends the innermost chosen calls, for as long as their stack pointers lie in this range.
void end_chosen_calls(uintptr_t lowest, uintptr_t highest);

}  // namespace luge::runtime
