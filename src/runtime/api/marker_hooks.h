// Serves the real ROCTx and rocprofiler-systems libraries of a program, whose functions are hooked at their
// entries.
#pragma once

#include "channel/layout.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// None of those functions takes a floating-point argument, so this may use any register that a call may.
void on_marker_hook(channel::Hook hook, SavedRegisters& registers);

}  // namespace luge::runtime
