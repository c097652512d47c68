// Opens a trace as every reader should: salvaged if its recorder was killed, and with the names and lines of
// functions whose debug files have been installed since, or are on a debuginfod server.
#pragma once

#include "reading/salvaged_folder.h"
#include "trace/trace.h"

namespace luge::reading {

// Throws an Error if the folder holds no trace that this version can read.
trace::Trace open_trace(const std::filesystem::path& folder, const Warn& warn);

}  // namespace luge::reading
