// Notices when the program takes away something that the runtime relies on: system calls, the time-stamp
// counter or thread-local storage.
#pragma once

#include "channel/layout.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// For the hooks at `prctl`, `syscall`, `clone` and `arch_prctl`. Signals must not be blocked.
void on_sandbox_hook(channel::Hook hook, bool is_exit, SavedRegisters& registers);
// The thread is about to take that thread pointer.
void before_setting_pointer(uintptr_t pointer);

}  // namespace luge::runtime
