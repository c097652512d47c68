// Puts a module's stubs into memory and points its code at them. The caller holds the code lock.
#pragma once

#include "channel/record.h"
#include "runtime/patched_module.h"

namespace luge::runtime {

// Patches the module whole, or leaves it as it was and says why.
bool install_stubs(Module& module, channel::PatchFailure& failure);
void remove_stubs(Module& module);
// Makes every probe of the module return at once.
void idle_probes(const Module& module);

}  // namespace luge::runtime
