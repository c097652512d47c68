// Puts a module's stubs into memory and points its code at them. The caller holds the code lock.
#pragma once

#include "channel/record.h"
#include "runtime/code_edit.h"

namespace luge::runtime {

struct Routines {
    uintptr_t by_probe[channel::kRoutines];
};

// True while the runtime boots, when no code of the program has run yet.
inline bool is_booting;

// Leaves the module without stubs if there is no room.
void map_stubs(Module& module, const Routines& routines);
void remove_stubs(Module& module);
// No thread may run the module while it is patched or restored. It is patched whole, or else left as it was,
// with the reason in `failure`.
bool patch_code(Module& module, CodeEdit& edit, channel::PatchFailure& failure);
void restore_code(Module& module);

// Where a thread that was stopped at `address` must resume: once the module is patched, and once its code has
// been restored. Ask both while it is patched.
uintptr_t address_after_patching(const Module& module, uintptr_t address);
uintptr_t address_after_restoring(const Module& module, uintptr_t address);

// Safe while threads run the module.
void change_routines(const Module& module, const Routines& routines);

}  // namespace luge::runtime
