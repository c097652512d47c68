// Records what a program passes to __xray_customevent and __xray_typedevent.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

void on_xray_event(const SavedRegisters& registers, bool is_typed);

}  // namespace luge::runtime
