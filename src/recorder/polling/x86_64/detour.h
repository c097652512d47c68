// Sends a stopped thread through a few instructions that make up for the stop, with no tracer attached.
//
// They are written to the unused end of the process's vDSO, which even a static program has. Nothing changes
// for the thread until its registers are set, in one step, so Luge may die at any moment.
#pragma once

#include <sys/user.h>

#include "recorder/kernel/stack_sample.h"
#include "recorder/polling/x86_64/cut_transfer.h"

namespace luge::recorder {

// The thread transfers the rest, and returns from its call with the sum. These return false if they cannot.
bool complete_transfer(int tid, const user_regs_struct& registers, const Remainder& rest);
// For a thread that is about to run the first instruction of a program.
bool repeat_exec(int tid, const user_regs_struct& registers, uint64_t path_address);

// Makes a sample from within a completion show the program's own call, since no unwind table covers the
// detour.
void hide_detour(StackSample& sample);

}  // namespace luge::recorder
