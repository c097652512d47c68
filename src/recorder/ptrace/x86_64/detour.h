// Sends a stopped thread through a few instructions that make up for the stop, with no tracer attached.
//
// The instructions are in channel/x86_64/detour.S. A process without the runtime gets them in the unused end
// of its vDSO. Nothing changes for the thread until its registers are set, in one step, so Luge may die at
// any moment.
#pragma once

#include <sys/user.h>

#include "recorder/base/stack_sample.h"
#include "recorder/ptrace/x86_64/cut_transfer.h"
#include "recorder/ptrace/x86_64/time_limit.h"

namespace luge::recorder {

// Has the thread transfer the rest, and return from its call with the sum. It keeps to a time limit that has
// run from `since`, and waits in `ppoll` so that signals still end the call. This and the three functions
// below return false if the thread cannot be sent into the detour.
bool complete_transfer(int pid, int tid, const user_regs_struct& registers, Remainder rest, uint64_t done,
                       const std::optional<TimeLimit>& limit, int64_t since);
// Has the thread wait for what is left of a time limit that has run from `since`.
bool complete_wait(int pid, int tid, const user_regs_struct& registers, const TimeLimit& limit,
                   int64_t since);
// If the stop has interrupted a transfer or a wait in the detour, has it go on to the same deadline.
bool resume_detour(int pid, int tid, const user_regs_struct& registers);
// Has a thread that is about to run a program's first instruction exec `path`, with its own arguments from
// index `first_argument` on.
bool repeat_exec(int pid, int tid, const user_regs_struct& registers, const std::string& path,
                 uint64_t first_argument);

// The functions below let a thread in the detour be unwound as if it were in the program's own call.
bool is_in_detour(int tid, uint64_t address);
// Returns by how much it has raised the stack pointer.
size_t leave_detour(binary::FrameRegisters& registers, std::string_view stack);
void hide_detour(StackSample& sample);

}  // namespace luge::recorder
