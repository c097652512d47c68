// Keeps Luge's own memory out of the program's `mlockall`.
//
// The kernel holds all of a process's address space against `ulimit -l`, and would fill in the sparse rings.
// So the runtime locks the program's mappings one by one, and the program's own call is skipped.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// At the entry of `mlockall`, or of `syscall` for it. A call that is going to fail is not skipped.
void before_lock_all(SavedRegisters& registers, int flags);

}  // namespace luge::runtime
