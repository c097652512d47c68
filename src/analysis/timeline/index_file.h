// Keeps an index in the trace's folder, so that it is built once. The file is a cache: whatever is wrong with
// it, the index is built again.
#pragma once

#include "analysis/timeline/index.h"

namespace luge::analysis::timeline {

// Returns whether the index is now complete.
bool load_index(Index& index);
// Does nothing if the trace is small, unfinished or cannot be written, or the index is filtered or would be
// over half its size.
void save_index(const Index& index);

}  // namespace luge::analysis::timeline
