// A row of statistics as JSON.
#pragma once

#include "analysis/statistics.h"
#include "support/json.h"

namespace luge::formats {

// The errors of the two times, and the split of the self time.
void add_time_json(Json::Members& members, const analysis::CallSums& sums);
Json::Members whole_json(const analysis::CallSums& whole);
Json::Members statistics_json(const trace::Trace& trace, const analysis::NameStatistics& row);

}  // namespace luge::formats
