// Why one rank lags behind another: what it spends more time on, outside MPI.
#pragma once

#include <optional>

#include "analysis/selection.h"

namespace luge::analysis {

struct RankLag {
    NameId name = 0;    // the innermost function or phase that holds most of the difference
    Nanos slow_ns = 0;  // its time on the rank that lags, and on the other
    Nanos fast_ns = 0;
    uint64_t slow_calls = 0;
    uint64_t fast_calls = 0;
};

// Nothing if the rank that lags has no call that takes longer.
std::optional<RankLag> explain_lag(const trace::Trace& trace, const Filter& filter, int slow_rank,
                                   int fast_rank);

}  // namespace luge::analysis
