// What the runtime does at the entry and the exit of a captured call, besides recording it.
#pragma once

#include "channel/captured_call.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// note_entry() and note_exit() run whether or not the call is recorded, and return whether it is worth
// recording.
bool note_entry(const channel::CallShape& shape, SavedRegisters& registers);
bool note_exit(const channel::CallShape& shape, const SavedRegisters& registers);
// For a thread that Luge has found in a wait on that futex: if it is within a call that is recorded only when
// it waits, that call's exit is to be recorded.
void note_earlier_wait(uintptr_t futex);

// The descriptor that the call works on, or -1.
int descriptor_of(const channel::CallShape& shape, SavedRegisters& registers);
// For CallStart::derived: the time that a sleep asks for, or the id of the thread that the call waits for; or
// 0.
uint64_t derived_value(const channel::CallShape& shape, SavedRegisters& registers);

}  // namespace luge::runtime
