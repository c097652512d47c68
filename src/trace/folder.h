// A trace is a folder with one file for each recorder that wrote into it.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "support/job.h"

namespace luge::trace {

// Makes `folder` an empty folder and returns the path for this process's file in it. An earlier trace
// there becomes FOLDER.old. Throws an Error rather than replace anything that is not a trace.
std::filesystem::path start_trace_folder(const std::filesystem::path& folder);

// The same for one rank of a job. The first to come calls `before_replacing` and makes the folder, and the
// others join it.
std::filesystem::path join_trace_folder(const std::filesystem::path& folder, const JobPlace& place,
                                        const std::function<void()>& before_replacing);

// The files of a trace, in order of name. Throws an Error if `folder` is not a trace.
std::vector<std::filesystem::path> trace_files(const std::filesystem::path& folder);

// The traces in a folder that holds traces and is none itself, without those that a later run has replaced.
// Otherwise just the path.
std::vector<std::filesystem::path> traces_at(const std::filesystem::path& path);

}  // namespace luge::trace
