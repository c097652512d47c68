// What a round of draining has found out about the cost of probes. No ring is being read while it is in use.
#pragma once

#include <functional>
#include <unordered_set>

#include "recorder/drain/traced_thread.h"

namespace luge::recorder {

struct RoundOfCalls {
    // The names of the calls that have been open for long. Such a call explains the run, and would lose its
    // time with its function's probes.
    std::unordered_set<trace::NameId> long_open_calls() const {
        constexpr trace::Nanos kLongNs = 1'000'000;
        std::unordered_set<trace::NameId> names;
        for (TracedThread* thread : threads) {
            for (const trace::Frame& frame : thread->track.builder().writer().frames()) {
                if (frame.start >= thread->track.time() - kLongNs) break;
                names.insert(frame.name);
            }
        }
        return names;
    }

    trace::Nanos now;
    std::span<CallMeter> meters;
    Threads threads;
    const std::unordered_set<trace::NameId>& always_timed;  // whatever they cost
};

// How an allowance has a function that costs too much dealt with. Returns false if no more can be.
using StopTiming = std::function<bool(FunctionId function, double recent_calls)>;

}  // namespace luge::recorder
