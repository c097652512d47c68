// A trace is a folder with one file for each recorder that wrote into it.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "support/file.h"
#include "support/job.h"

namespace luge::trace {

// Makes `folder` a folder for this process alone, with an empty file of its own, and returns that file's
// path. An earlier trace there becomes FOLDER.old. The one before is deleted, unless either is still being
// recorded, or it has ended after this process `started`; then it becomes FOLDER.N.old. Throws an Error
// rather than replace anything that is not a trace.
std::filesystem::path start_trace_folder(
    const std::filesystem::path& folder,
    std::filesystem::file_time_type started = std::filesystem::file_time_type::max());

// As start_trace_folder, for one rank of a job. The first rank to come calls `before_replacing` and makes the
// folder, and the others join it.
std::filesystem::path join_trace_folder(const std::filesystem::path& folder, const JobRank& job,
                                        const std::function<void()>& before_replacing);

// Opens the file that start_trace_folder or join_trace_folder has returned, even if a later run has moved its
// folder since. Any other path is opened as it is, and a new file is private. Throws an Error.
File open_own_file(const std::filesystem::path& path, int flags);

// The files of a trace, in order of name. Throws an Error if `folder` is not a trace.
std::vector<std::filesystem::path> trace_files(const std::filesystem::path& folder);

// The traces in a folder that holds traces and is none itself, without those that a later run has replaced.
// Otherwise just the path.
std::vector<std::filesystem::path> traces_at(const std::filesystem::path& path);

}  // namespace luge::trace
