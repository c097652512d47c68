// What the formats that sum share: the profile's tree, to a depth that keeps them small.
#pragma once

#include "analysis/call_tree.h"
#include "formats/exporters.h"

namespace luge::formats {

// The frame for the time of the callees that a filter hides, in formats whose totals are sums of self times.
inline constexpr std::string_view kHiddenFrame = "(filtered out)";

// The last level has the time of those that are too deep as its own. Adds the calls, and a remark on any that
// are too deep, to `exported`.
analysis::CallTree call_paths(const analysis::Selection& selection, const ExportOptions& options,
                              Exported& exported);

}  // namespace luge::formats
