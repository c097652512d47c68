// Stands in for blocking signals where a filter forbids that. A handler that interrupts the runtime then
// finds no ring, and its records wait in a list until the runtime is done.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// Maps the lists.
void prepare_deferring();

// `stack` is the frame of the caller, so that a handler which jumps above it ends the deferral. Returns false
// if the thread is deferring already.
bool begin_deferring(uintptr_t stack);
void end_deferring();

// Puts a probe's record in the thread's list. Returns false if the probe is to be handled as usual.
bool defer(const SavedRegisters& registers);

}  // namespace luge::runtime
