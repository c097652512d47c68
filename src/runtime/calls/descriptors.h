// Tells the recorder what a descriptor stands for, while it still does.
//
// Each thread describes the descriptors that it uses, so that no ring depends on another. A description holds
// until the descriptor's generation changes.
#pragma once

#include "runtime/thread.h"

namespace luge::runtime {

bool is_described(const ThreadSlot& slot, int descriptor);
// Signals must be blocked.
void describe(ThreadSlot& slot, int descriptor);

void forget_descriptor(int descriptor);
void forget_all_descriptors();

}  // namespace luge::runtime
