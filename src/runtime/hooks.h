// What the runtime does at the entries and exits of the functions that it hooks. They are patched in place,
// so calls from inside the C library are seen too, and no symbol or return address changes.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

void on_hook(SavedRegisters& registers);
// Whether the hook is at the entry of a call that ends the thread or its program.
bool never_returns(const SavedRegisters& registers);

}  // namespace luge::runtime
