// Rewrites the functions that the recorder has demoted, so that they count most calls, and
// takes the probes out of those that it has removed. Until that has happened they go on writing records,
// which the recorder counts, so there is no hurry.
#pragma once

#include "runtime/patched_module.h"
#include "runtime/thread.h"

namespace luge::runtime {

// The caller of these two holds the code lock.
void apply_demotions(Module& module);
// Of all functions, if the module's image says how.
void remove_probes(const Module& module);
// Quick when there are none. Signals must be blocked.
void apply_new_demotions(ThreadSlot& slot);
// In between, no thread gets to counting code. Signals must be blocked.
void suspend_demotions();
void resume_demotions();
void suspend_demotions_for_good();
bool demotions_are_suspended();
// Before another recorder's.
void forget_demotions();

}  // namespace luge::runtime
