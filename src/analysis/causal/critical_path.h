// The chain of threads that a replay's goal had to wait for.
#pragma once

#include "analysis/causal/replay.h"

namespace luge::analysis::causal {

// A run of the path on one thread.
struct Leg {
    TrackId track = 0;
    Nanos start = 0;         // in the recording
    double time_ns = 0;      // in the replay, scaled to the whole run
    std::optional<Via> via;  // by which the path came to it
    std::string object;
    double work_ns = 0;
    double idle_ns = 0;
    double unknown_ns = 0;
    std::vector<double> in_candidates_ns;
};

// From the start to the end. The candidates' times are without what the experiment has saved.
std::vector<Leg> critical_path(const RunGraph& graph, const Dependencies& found, const Goal& goal,
                               const Replay& replay, const Experiment& experiment);

}  // namespace luge::analysis::causal
