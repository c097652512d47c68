// Completes a trace whose recorder was killed, from the channel and the journal that it left.
#pragma once

#include <filesystem>
#include <optional>

#include "trace/file_index.h"

namespace luge::recorder {

// Whether the file ends with its closing block. Reads nothing else.
bool is_finished(const std::filesystem::path& file);
// Waits for a recorder whose program has just been killed, since it needs a moment to finish. Returns whether
// the file is now finished.
bool wait_until_finished(const std::filesystem::path& file, const trace::FileIndex& index);

// Does nothing unless the file is unfinished, and its recorder is dead and has left a channel that belongs to
// this user. Writes into `copy` if one is given, and else into the file itself, after which the channel is
// removed. Returns whether it wrote anything. Throws an Error.
bool salvage(const std::filesystem::path& file,
             const std::optional<std::filesystem::path>& copy = std::nullopt);

// Removes the channels that dead recorders left at least a day ago, and whose traces are gone.
void remove_orphaned_channels();

}  // namespace luge::recorder
