// Finds where each file's clock lies on the trace's.
#pragma once

#include "trace/trace.h"

namespace luge::trace {

// Sets each file's `start` and `drift`, while all times are still the files' own. Files that share a
// monotonic clock are aligned by that, and the others by their wall clocks and then by the messages and
// barriers between them. Finding those takes a pass over the trace, whose result is kept in its folder.
// Returns by how much a message may still seem to arrive too early.
Nanos align_files(Trace& trace);

}  // namespace luge::trace
