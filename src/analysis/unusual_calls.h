// Finds the calls that were new or rare shortly before a process's last timed call.
//
// "Shortly" is the last tenth of the run, and a second at most. The search goes back through a bounded number
// of events, so it takes the same time on any long trace.
#pragma once

#include <vector>

#include "analysis/last_moments.h"

namespace luge::analysis {

struct UnusualCall {
    RecentCall latest;  // stands for the calls shortly before the end
    uint64_t earlier_calls = 0;
};

struct UnusualCalls {
    std::vector<UnusualCall> calls;  // newest first
    // Earlier calls were looked for from here on, or else in the whole trace.
    std::optional<Nanos> searched_from;
};

// Looks at all selected threads, before the end of the first process of `moments`. `is_counted` is by name.
UnusualCalls find_unusual_calls(const Selection& selection, const LastMoments& moments,
                                const std::vector<bool>& is_counted);

}  // namespace luge::analysis
