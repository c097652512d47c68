// Finds the thread that each wait was for, and what it was doing meanwhile.
#pragma once

#include "analysis/why/causes.h"

namespace luge::analysis {

// A wait that was over long before its thread got the CPU back turns into a preemption.
void find_holders(const Selection& everything, std::span<const Release> releases, std::span<Cause> causes);

}  // namespace luge::analysis
