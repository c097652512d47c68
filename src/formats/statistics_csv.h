// Statistics as CSV: the eight columns of rocprofv3's statistics files, in its number formats, then Luge's.
#pragma once

#include <span>

#include "analysis/statistics.h"
#include "support/output.h"

namespace luge::formats {

void write_statistics_csv(const trace::Trace& trace, std::span<const analysis::NameStatistics> rows,
                          Output& output);

}  // namespace luge::formats
