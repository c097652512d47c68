// Reduces the sampling noise of counted functions that have a handful of samples each, as in a compiler.
//
// Such a function's exact number of calls says about as much of its time as its samples do. So its time moves
// towards that of the functions with as many calls, by at most one standard error. Time only moves within a
// timed call, which keeps the total that was measured.
#pragma once

#include "analysis/call_tree.h"

namespace luge::analysis {

// Changes self times, before they are added up to totals.
void shrink_counted_times(CallTree& tree, size_t names, double sample_period_ns);

}  // namespace luge::analysis
