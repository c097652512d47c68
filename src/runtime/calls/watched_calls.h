// Records the calls that carry values; channel/watched_call.h has their messages.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// Call it before the C library is patched.
void find_errno();

void on_watched_probe(SavedRegisters& registers);

}  // namespace luge::runtime
