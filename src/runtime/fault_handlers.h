// Puts the runtime in front of the program's handlers for faults, so that they see the program's own
// instruction and registers. The runtime handles no signal for which the program has no handler.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// Hooks: at the entry of `sigaction`, of `syscall` for rt_sigaction, and of `setcontext`.
void before_sigaction(SavedRegisters& registers);
void before_sigaction_by_number(SavedRegisters& registers);
void before_setcontext(SavedRegisters& registers);

// Puts the runtime in front of the handlers that are installed already, and takes it away, when Luge attaches
// and detaches. No other thread may run meanwhile.
void wrap_fault_handlers();
void unwrap_fault_handlers();

}  // namespace luge::runtime
