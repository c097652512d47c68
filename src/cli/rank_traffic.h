// `luge ranks --matrix`: who sends how much to whom?
#pragma once

#include "analysis/ranks.h"
#include "cli/reading.h"

namespace luge::cli {

// Prints the traffic from and to the ranks that are `shown`: a matrix if that fits, or else a row for each
// pair.
void print_traffic(Output& output, Format format, uint64_t limit, const trace::Trace& trace,
                   const analysis::Ranks& result, const analysis::Selection& shown);

}  // namespace luge::cli
