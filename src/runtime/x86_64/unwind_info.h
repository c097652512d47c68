// Lets unwinders pass through stubs, so that a signal which lands in one can take a backtrace, throw, or
// cancel the thread. libgcc finds unwind tables with _dl_find_object, which the runtime interposes.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

void start_unwind_info();
// A runtime that comes after the program has started is too late to interpose, and hooks the function
// instead.
void before_find_object(SavedRegisters& registers);

}  // namespace luge::runtime
