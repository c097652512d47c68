// Fetches debug files from the debuginfod servers that DEBUGINFOD_URLS names.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace luge::binary {

// Returns the file's path in the client's cache. Nothing if the variable is not set, or no server has the
// file.
std::optional<std::filesystem::path> fetch_debug_file(const std::string& build_id);

}  // namespace luge::binary
