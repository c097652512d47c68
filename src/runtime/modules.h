// Keeps the list of patched modules in step with the loader's. Signals must be blocked, but for reading.
#pragma once

#include "runtime/patched_module.h"
#include "runtime/thread.h"

namespace luge::runtime {

struct ModuleList {
    Module* first;
    Module* last;
    Module* begin() const { return first; }
    Module* end() const { return last; }
};

ModuleList modules();
// While the loader unmaps modules, the list cannot tell which code is still there.
bool loader_is_unloading();

// Patches the modules that are new, and forgets those that are gone.
void update_modules(ThreadSlot* slot);
// The loader calls its debugger hook before and after it changes its lists.
void on_loader_event(ThreadSlot* slot);
// Without `luge record`, has a tracer's recorder supply the hooks at the exit functions. Returns false if it
// has none.
bool hook_c_library(ThreadSlot& slot);
// Calls that are open stay open, and their exits are recorded.
void turn_functions(bool on);
// For when the recorder is gone.
void idle_all_probes();

}  // namespace luge::runtime
