// AddressSanitizer refuses to run unless it is the first library, for fear of interposers like this one. An
// option turns that check off. The runtime gives it as the default, or adds it to the program's own defaults.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// At the exit of the program's `__asan_default_options`.
void after_sanitizer_options(SavedRegisters& registers);

}  // namespace luge::runtime
