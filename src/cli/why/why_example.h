// Prints one call beside a median call, path by path, and then the thread that it waited for.
#pragma once

#include "analysis/why/side_by_side.h"
#include "cli/reading.h"

namespace luge::cli {

// Returns how many of the shortest paths it left out.
size_t print_example(Output& output, Format format, const trace::Trace& trace,
                     const analysis::SideBySide& pair, uint64_t limit);

}  // namespace luge::cli
