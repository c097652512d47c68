// A row of statistics as JSON.
#pragma once

#include "analysis/statistics.h"
#include "support/json.h"

namespace luge::formats {

Json::Members statistics_json(const trace::Trace& trace, const analysis::NameStatistics& row);

}  // namespace luge::formats
