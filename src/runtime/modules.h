// Patches the modules that the loader has. Signals must be blocked.
#pragma once

#include "channel/rendezvous.h"
#include "runtime/module_list.h"
#include "runtime/thread.h"

namespace luge::runtime {

// Patches the modules that are new, and forgets those that are gone.
void update_modules(ThreadSlot* slot);
// The loader calls its debugger hook before and after it changes its lists.
void on_loader_event(ThreadSlot* slot);
// Without `luge record`, has a tracer's recorder supply the hooks at the exit functions. Returns false if it
// has none.
bool hook_c_library(ThreadSlot& slot);
// Calls that are open stay open, and their exits are recorded.
void turn_functions(bool on);
// After a change in what the probes may do.
void update_routines();
// A sandbox may forbid that.
bool can_change_code();
// From then on, update_routines() works without it, at the cost of a jump in each probe.
void relay_routines();
bool routines_are_relayed();
// For when the recorder is gone.
void idle_all_probes();
// Under a filter that forbids changing code, they go on calling their routines all the same.
bool probes_are_idle();

// The steps of an attachment, in order. All but the first need every other thread to be waiting.
void prepare_module(const channel::PreparedModule& prepared);
void patch_prepared_modules(ThreadSlot& slot);
void restore_modules();
void release_modules(bool keeps_stubs);

}  // namespace luge::runtime
