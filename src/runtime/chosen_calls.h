// Chooses the calls of demoted functions that are timed, and keeps track of those that are open.
//
// None of this blocks signals or makes a system call. A handler that interrupts it leaves the list of open
// calls as it found it, or leaves by a jump, which ends them.
#pragma once

#include "runtime/thread.h"

namespace luge::runtime {

// The stack pointer at the entry of the innermost open one, or 0. Exit filters and probes.S read it.
extern "C" [[gnu::visibility("hidden")]] __thread std::atomic<uintptr_t> luge_chosen_call;

// For a call that counting code hands over, with that payload. Returns the payload of its entry record.
uint32_t choose_call(int32_t payload, uintptr_t stack);
// Ends the chosen calls that a probe ends, by the rules that the recorder has too.
void follow_chosen_calls(channel::Probe probe, uintptr_t stack, uint32_t payload);
// Ends the innermost ones, for as long as their stack pointers lie in this range.
void end_chosen_calls(uintptr_t lowest, uintptr_t highest);

}  // namespace luge::runtime
