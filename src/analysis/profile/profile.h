// The one model of time: what the program would have done untraced, by call path.
//
// Counts come from counters, and the time of timed calls from their probes. Samples divide that time among
// the functions that were not timed, the kernel and Luge. Every table, graph and comparison is a view of
// this.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/profile/timed_paths.h"

namespace luge::analysis {

struct Profile {
    // A selected call hangs under its nearest selected caller. A hidden call's time stays in its callers'
    // total times, and is no one's self time.
    CallTree tree;

    // Indexed by name: the durations of timed calls, and how far the name's figures are exact.
    std::vector<TimedPaths::Durations> durations;
    std::vector<uint64_t> calls_without_path;  // counted ones
    std::vector<bool> has_estimated_calls;     // the filter keeps a part of those that were counted
    std::vector<bool> has_corrected_time;      // see probe_skew.h

    double sample_period_ns = 0;  // the mean time on the CPU that a sample stands for

    // The samples that found a node's own code on the CPU at one instruction.
    struct Hit {
        NodeId node;
        std::optional<trace::ModuleId> module;
        uint64_t address;
        double weight;
        uint64_t samples;
    };
    std::vector<Hit> hits;

    // All the time of the selected threads in the time range and under Filter::under, whatever names are
    // hidden.
    const CallSums& whole() const { return tree[CallTree::kRoot].sums; }
};

enum class Hits : uint8_t { kLeftOut, kKept };

class Breakdown;

// A breakdown is made ready to divide the profile's rows.
Profile build_profile(const Selection& selection, Hits hits = Hits::kLeftOut, Breakdown* breakdown = nullptr);

// Whether the selected threads have samples.
bool has_samples(const Selection& selection);

}  // namespace luge::analysis
