// `luge stats --lines`: the hottest source lines and loops.
#pragma once

#include "cli/reading.h"

namespace luge::cli {

// The limit is for each of the two lists.
void report_lines(const Arguments& arguments, const analysis::Selection& selection, Format format,
                  uint64_t limit);

}  // namespace luge::cli
