// Rewrites the file of a profile-only recording, with sums in place of its events.
#pragma once

#include "trace/window_copy.h"

namespace luge::analysis {

// Like trace::copy_window(). In a file that is still growing, the events of the last moments stay as they
// are.
trace::Window copy_as_sums(const trace::FilePrefix& source, const std::filesystem::path& path);

}  // namespace luge::analysis
