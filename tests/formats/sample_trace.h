// A small trace with every sort of event, which each format's tests read back.
#pragma once

#include "trace/scratch_trace.h"

namespace luge::testing {

// Finishes the trace, and returns its folder.
const std::filesystem::path& write_sample_trace(ScratchTrace& scratch);

}  // namespace luge::testing
