// Fills in what each step of a run takes, and how much of that lies within each candidate.
//
// As in the profile, probes tell the time of timed calls, context switches what was off the CPU, and samples
// how the rest divides among counted functions, untraced code and Luge.
#pragma once

#include "analysis/causal/run_graph.h"
#include "analysis/profile/samples.h"

namespace luge::analysis::causal {

// Whether the instruction at that address of a module lies in a loop that only waits. Safe from several
// threads.
using SpinFinder = std::function<bool(trace::ModuleId module, uint64_t address)>;

// `is_timed` tells for each candidate whether all its calls were.
void add_step_times(const Dependencies& found, const Samples& samples, std::span<const NameId> candidates,
                    const std::vector<bool>& is_timed, const SpinFinder& is_spinning, RunGraph& graph);

}  // namespace luge::analysis::causal
