// Plays a run again with one candidate faster. Threads that are ready share their cores equally.
#pragma once

#include "analysis/causal/run_graph.h"

namespace luge::analysis::causal {

// What is assumed where the trace does not tell. The first three are about the time that a thread idles for
// unknown reasons.
enum class Assumption : uint8_t {
    kSameLength,  // as for the answer to a request
    kSameEnd,     // as for a client's next request
    kShorter,     // it is for the candidate, wherever that ran in another thread meanwhile
    kOtherNeeds,  // as the first, with Wait::other_need
};

struct Experiment {
    size_t candidate = 0;
    double speedup = 0;  // the share of its time that the candidate saves
    Assumption assumption = Assumption::kSameLength;
};

struct Replay {
    static constexpr StepId kNoStep = UINT32_MAX;

    std::vector<double> times;      // by step: when it acted
    std::vector<StepId> opened_by;  // by step, if it had to wait: the step that let it go on
    std::vector<double> marks;      // by point of the goal
    std::vector<StepId> marking_steps;
    double crowded_ns = 0;  // while some threads waited for a core
};

// kSameEnd takes the ends from the `baseline`.
Replay replay(const RunGraph& graph, const Dependencies& found, size_t marks, const Experiment& experiment,
              const Replay* baseline = nullptr);

}  // namespace luge::analysis::causal
