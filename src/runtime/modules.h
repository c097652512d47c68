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
// cannot.
bool hook_c_library(ThreadSlot& slot);
// Turns the probes at the entries of functions on or off. Calls that are open stay open, and their exits are
// recorded.
void enable_function_probes(bool on);
// Rewrites each module's table of routines, after a change in what the probes may do.
void update_routines();
// Whether code can still be made writable, which a sandbox may forbid.
bool can_change_code();
// Sends all probes through x86_64/relay.S. From then on, update_routines() needs no writable code, at the
// cost of a jump in each probe.
void relay_routines();
bool routines_are_relayed();
// Makes the probes do nothing, and takes out those that it can, once the recorder is gone.
void idle_all_probes();
// Under a filter that forbids changing code, idle probes go on calling their former routines, which must then
// ask this.
bool probes_are_idle();

// The steps of an attachment, in order. All but the first need every other thread to be waiting.
void prepare_module(const channel::PreparedModule& prepared);
void patch_prepared_modules(ThreadSlot& slot);
void restore_modules();
void release_modules(bool keeps_stubs);

}  // namespace luge::runtime
