// Reads the calls of a trace once, and hands each to whoever knows what it waits for.
#pragma once

#include "analysis/causal/goal.h"
#include "analysis/statistics.h"

namespace luge::analysis::causal {

// Also gives the goal its points. The statistics tell how many waits to expect.
Dependencies find_waits(const trace::Trace& trace, const Statistics& statistics, const Samples& samples,
                        Goal& goal);

}  // namespace luge::analysis::causal
