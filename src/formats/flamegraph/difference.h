// The flame graph of a comparison: red where a path's own work grew, and blue where it shrank.
#pragma once

#include <string>
#include <vector>

#include "analysis/comparison.h"
#include "support/output.h"

namespace luge::formats {

// Returns remarks on what was left out.
std::vector<std::string> write_differential_flamegraph(const analysis::Comparison& comparison,
                                                       Output& output);

}  // namespace luge::formats
