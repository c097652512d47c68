// Preemptive user-level threads switch stacks in a timer's handler. The context that the signal has saved
// then lies on no thread's stack, and only a search of all memory finds it.
#pragma once

#include "recorder/attach/live_modules.h"

namespace luge::recorder {

bool handles_timer_signal(int pid);
// Whether the process handles a timer's signal, and one of its modules calls both a timer's functions and
// those that switch stacks.
bool may_hide_contexts(int pid, const LiveModules& modules);
// The slots of the saved instruction pointers, as saved_contexts() gives them. The process must be stopped.
std::vector<uint64_t> hidden_contexts(const LiveProcess& process, const std::vector<Region>& regions);

}  // namespace luge::recorder
