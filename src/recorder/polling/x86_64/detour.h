// Sends a stopped thread through a few instructions that make up for the stop, with no tracer attached.
//
// They are written to the unused end of the process's vDSO, which even a static program has. Nothing changes
// for the thread until its registers are set, in one step, so Luge may die at any moment.
#pragma once

#include <sys/user.h>

#include "recorder/kernel/stack_sample.h"
#include "recorder/polling/x86_64/cut_transfer.h"
#include "recorder/polling/x86_64/time_limit.h"

namespace luge::recorder {

// The thread transfers the rest, and returns from its call with the sum. These return false if they cannot.
// Given since when it has waited, it keeps to its limit and to signals, for which it calls `ppoll`.
bool complete_transfer(int tid, const user_regs_struct& registers, Remainder rest,
                       const std::optional<TimeLimit>& limit, std::optional<int64_t> since);
// The thread waits for what is left of a limit that has run since that time.
bool complete_wait(int tid, const user_regs_struct& registers, const TimeLimit& limit, int64_t since);
// If the stop has interrupted one of those two, it goes on, to the same deadline.
bool resume_detour(int tid, const user_regs_struct& registers);
// For a thread that is about to run the first instruction of a program.
bool repeat_exec(int tid, const user_regs_struct& registers, uint64_t path_address);

// No unwind table covers the detour, so these make a thread there seem to be in the program's own call.
bool is_in_detour(uint64_t address, const std::vector<Region>& regions);
// Returns by how much it has raised the stack pointer.
size_t leave_detour(binary::FrameRegisters& registers, std::string_view stack);
void hide_detour(StackSample& sample);

}  // namespace luge::recorder
