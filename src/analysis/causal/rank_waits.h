// Waits among the ranks of a parallel job, by the partners that `luge ranks` finds.
#pragma once

#include "analysis/causal/dependencies.h"

namespace luge::analysis::causal {

void add_rank_waits(Dependencies& found);

}  // namespace luge::analysis::causal
