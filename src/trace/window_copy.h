// Copies what lies within a flight recorder's window into a new file.
//
// Blocks are copied whole and as they are: each lists the frames that are open at its start, so it needs none
// of those before it. Descriptions are written afresh, the last of each, without those that nothing needs.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>

#include "support/file.h"
#include "trace/file_index.h"
#include "trace/file_writer.h"
#include "trace/trace.h"

namespace luge::trace {

// The start of a file that may be growing. It stays readable when the file is replaced.
struct FilePrefix {
    std::shared_ptr<const File> file;
    uint64_t bytes = 0;
    Nanos time = 0;  // the present, as far as these bytes know
};

// Writes a file that takes more blocks if the source does, and returns its window. Throws an Error.
Window copy_window(const FilePrefix& source, const std::filesystem::path& path);

// Writes a finished file, with all of the source if that has no window. The file appears whole or not at all.
// `find_name` may add to each name that has a module. Throws an Error.
void save_snapshot(const FilePrefix& source, const std::filesystem::path& path,
                   const std::optional<SlowCall>& slow_call = std::nullopt,
                   const Trace::NameFinder& find_name = {});

// Keeps only the newest of the gaps and fibers, which would otherwise grow with the run.
void shorten_lists(FileIndex& index);
// The first and the latest program of the first process, which say what ran and how it ended.
std::set<ProcessId> launched_programs(const FileIndex& index);
// Copies blocks as they are. Throws an Error.
void copy_blocks(const File& source, std::vector<const StoredBlock*> blocks, FileWriter& writer);

// Where a copy lies until it takes the file's name.
std::filesystem::path partial_path(std::filesystem::path file);

}  // namespace luge::trace
