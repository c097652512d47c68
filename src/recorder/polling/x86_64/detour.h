// Sends a stopped thread through a few instructions that make up for the stop, with no tracer attached.
//
// They are in channel/x86_64/detour.S. A process without the runtime gets them in the unused end of its vDSO.
// Nothing changes for the thread until its registers are set, in one step, so Luge may die at any moment.
#pragma once

#include <sys/user.h>

#include "recorder/kernel/stack_sample.h"
#include "recorder/polling/x86_64/cut_transfer.h"
#include "recorder/polling/x86_64/time_limit.h"

namespace luge::recorder {

// The thread transfers the rest, and returns from its call with the sum. These return false if they cannot.
// It keeps to a limit that has run since that time, and to signals, for which it calls `ppoll`.
bool complete_transfer(int pid, int tid, const user_regs_struct& registers, Remainder rest, uint64_t done,
                       const std::optional<TimeLimit>& limit, int64_t since);
// The thread waits for what is left of a limit that has run since that time.
bool complete_wait(int pid, int tid, const user_regs_struct& registers, const TimeLimit& limit,
                   int64_t since);
// If the stop has interrupted one of those two, it goes on, to the same deadline.
bool resume_detour(int pid, int tid, const user_regs_struct& registers);
// For a thread that is about to run the first instruction of a program. It passes its arguments from that one
// on.
bool repeat_exec(int pid, int tid, const user_regs_struct& registers, const std::string& path,
                 uint64_t first_argument);

// These make a thread in the detour seem to be in the program's own call.
bool is_in_detour(int tid, uint64_t address);
// Returns by how much it has raised the stack pointer.
size_t leave_detour(binary::FrameRegisters& registers, std::string_view stack);
void hide_detour(StackSample& sample);

}  // namespace luge::recorder
