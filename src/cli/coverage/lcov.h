// Coverage in lcov's tracefile format, which genhtml reads.
#pragma once

#include <span>

#include "cli/coverage/verdicts.h"
#include "support/output.h"

namespace luge::cli {

// The format cannot say "unknown", and needs a source line. Returns how many functions it left out therefore.
uint64_t write_lcov(std::span<const CoveredModule> modules, Output& output);

}  // namespace luge::cli
