// Describes a plan's stubs to debuggers; see channel/debugger_file.h.
#pragma once

#include "patch/plan.h"

namespace luge::patch {

// The stubs must be complete. `low_address` is the module's lowest, as the routine table will have it.
void append_debugger_file(Plan& plan, uint32_t low_address);

}  // namespace luge::patch
