// Puts a module's stubs into memory and points its code at them. The caller holds the code lock.
#pragma once

#include "channel/record.h"
#include "runtime/patched_module.h"

namespace luge::runtime {

struct Routines {
    uintptr_t by_probe[channel::kRoutines];
};

// Patches the module whole, or leaves it as it was and says why.
bool install_stubs(Module& module, const Routines& routines, channel::PatchFailure& failure);
void remove_stubs(Module& module);
// Safe while threads run the module.
void change_routines(const Module& module, const Routines& routines);

}  // namespace luge::runtime
