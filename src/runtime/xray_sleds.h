// Leads XRay's own runtime to the copies of its sleds, and back; see channel::MovedSled.
#pragma once

#include "runtime/patched_module.h"

namespace luge::runtime {

// Returns false, and changes nothing, if the map cannot be written.
bool move_sleds(const Module& module);
// The sleds become what XRay's runtime has made of their copies. The code must be writable.
void move_sleds_back(Module& module);

}  // namespace luge::runtime
