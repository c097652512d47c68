// `luge stats --by`: where did the time go, by a value of the calls?
#pragma once

#include "cli/reading.h"

namespace luge::cli {

void report_values(const Arguments& arguments, const analysis::Selection& selection, Format format,
                   uint64_t limit);

}  // namespace luge::cli
