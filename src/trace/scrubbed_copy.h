// Copies the files of a trace through a Scrubber. Events, counts and times stay as they are.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

namespace luge::trace {

// Returns the names of the new files in `folder`, which sort as the old ones did. What this Luge cannot
// read, it cannot scrub, and so leaves out. Throws an Error.
std::vector<std::filesystem::path> write_scrubbed_copy(std::span<const std::filesystem::path> files,
                                                       const std::filesystem::path& folder);

}  // namespace luge::trace
