// Reads one thread's calls, switches and samples, and sums its time by step and by the timed calls that were
// open.
#pragma once

#include "analysis/causal/run_graph.h"
#include "analysis/profile/samples.h"

namespace luge::analysis::causal {

// A bit for each candidate, and then for each lock.
using Mask = uint64_t;

struct TimedMasks {
    std::vector<Mask> of_names;
    // The functions that hold a lock, when that caller calls them.
    std::map<std::pair<NameId, NameId>, Mask> of_callees;  // by the callee, and then the caller
    std::vector<uint8_t> may_hold_lock;                    // by name
};

struct Part {
    double running_ns = 0;  // or whatever else samples must tell apart, without context switches
    double probes_ns = 0;   // of that, by their mean cost
    double idle_ns = 0;
    double sleep_ns = 0;
    std::vector<const Sample*> samples;
};

struct ThreadParts {
    std::map<std::pair<StepId, Mask>, Part> parts;
    std::map<Mask, std::vector<const Sample*>> samples;  // also those between the excerpts
};

struct ThreadBlocks {
    std::vector<const trace::Block*> events;
    std::vector<const trace::Block*> off_cpu;
};

// Adds the times that belong to no candidate to the steps at once.
ThreadParts read_thread(const Dependencies& found, const ReplayedThread& thread, const ThreadBlocks& blocks,
                        std::span<const Sample> samples, const TimedMasks& masks, std::span<Step> steps);

}  // namespace luge::analysis::causal
