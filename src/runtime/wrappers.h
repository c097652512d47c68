// Leads a library's calls to its adapter, and answers for the variables that name one: see channel/adapter.h.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

void on_wrapper_hook(uint32_t hook, SavedRegisters& registers);
void before_getenv(SavedRegisters& registers);
// Whether this thread is in a call that has been wrapped.
bool is_in_wrapped_call();
// Whether an adapter has been loaded since this was last asked.
bool take_use_of_wrappers();

}  // namespace luge::runtime
