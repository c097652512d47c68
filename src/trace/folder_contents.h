// What a trace's folder may hold.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace luge::trace {

constexpr std::string_view kJobSuffix = ".luge-job";  // an empty file that says which job a folder is for

// What file managers and archivers leave in any folder, such as `.DS_Store` and `._NAME`.
bool is_litter(const std::filesystem::path& path);
bool is_trace_file(const std::filesystem::directory_entry& entry);
// A folder with anything else in it is the user's, even if it has a trace file too. Gives the path itself if
// that is no folder, and nothing if it does not exist.
std::optional<std::filesystem::path> foreign_file(const std::filesystem::path& folder);

}  // namespace luge::trace
