// Completes the files of a trace whose recorders were killed, before anything reads or replaces it.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace luge::reading {

// Takes a sentence for the user.
using Warn = std::function<void(std::string_view)>;

// Returns the folder to read: the same one, or a temporary stand-in if the folder cannot be written. A
// salvage that fails is a warning, since what the file already holds can still be read.
std::filesystem::path salvage_trace(const std::filesystem::path& folder, const Warn& warn);
// As salvage_trace, for a folder that may hold no trace at all.
void salvage_if_trace(const std::filesystem::path& folder, const Warn& warn);

}  // namespace luge::reading
