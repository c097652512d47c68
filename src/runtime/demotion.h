// Rewrites the functions that the recorder has demoted, so that they count most calls, and
// takes the probes out of those that it has removed. Until that has happened they go on writing records,
// which the recorder counts, so there is no hurry.
#pragma once

#include "runtime/code_edit.h"
#include "runtime/thread.h"

namespace luge::runtime {

// Applies the demotions and removals that the module has not seen yet. The caller holds the code lock.
void apply_demotions(Module& module, CodeEdit& edit);
// Takes out the probes of all functions, if the module's image says how. The caller holds the code lock.
void remove_probes(const Module& module);
// Calls apply_demotions() for all modules; quick when there is nothing new. Signals must be blocked.
void apply_new_demotions(ThreadSlot& slot);
// From a suspension until the resumption, demotions are undone, so no thread reaches counting code. Signals
// must be blocked.
void suspend_demotions();
void resume_demotions();
void suspend_demotions_for_good();
bool demotions_are_suspended();
// Has the next apply_new_demotions() look at all modules again, as it must for another recorder.
void forget_demotions();

}  // namespace luge::runtime
