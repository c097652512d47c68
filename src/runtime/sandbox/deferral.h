// Stands in for blocking signals where a filter forbids that. A handler that interrupts the runtime then
// finds no ring, and its records wait in a list until the runtime is done.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// Maps the lists.
void prepare_deferring();

// From code whose frame lies at `stack`. Returns false if the thread is deferring already.
bool begin_deferring(uintptr_t stack);
void end_deferring();

// Returns false if the probe is to be dealt with as usual.
bool defer(const SavedRegisters& registers);

}  // namespace luge::runtime
