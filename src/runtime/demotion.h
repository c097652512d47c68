// Rewrites the functions that the recorder has demoted, so that they count and no longer read the clock.
// Until that has happened they go on writing records, which the recorder counts, so there is no hurry.
#pragma once

#include "runtime/patched_module.h"

namespace luge::runtime {

// The caller holds the code lock.
void apply_demotions(Module& module);
// Quick when there are none. Signals must be blocked.
void apply_new_demotions();

}  // namespace luge::runtime
