// What the formats that sum share: the call tree, to a depth that keeps them small.
#pragma once

#include "analysis/call_tree.h"
#include "formats/exporters.h"

namespace luge::formats {

// Adds the calls, and a remark on any that are too deep, to `exported`.
analysis::CallTree call_paths(const analysis::Selection& selection, const ExportOptions& options,
                              Exported& exported);

}  // namespace luge::formats
