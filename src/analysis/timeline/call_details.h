// All that the trace says about one call.
#pragma once

#include <optional>
#include <vector>

#include "analysis/timeline/call_search.h"
#include "trace/arguments.h"

namespace luge::analysis::timeline {

struct CallDetails {
    TrackId track = 0;  // where it began, if the trace has that
    RowId row;
    trace::Span span;                  // with its end filled in, as in `callers`
    std::vector<trace::Span> callers;  // outermost first
    LaneId callers_lane;
    std::vector<trace::Argument> arguments;  // with the result, and a phase's annotations
};

std::optional<CallDetails> describe_call(const Index& index, const CallKey& key);

}  // namespace luge::analysis::timeline
