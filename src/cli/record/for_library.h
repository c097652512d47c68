// `luge --for-library TASK PATH PID RECORDER_PID`: what libluge runs to open a tracer or to save a snapshot.
//
// The answer goes to standard output, and is `+` or `-`, text, and a zero byte. It is no part of the public
// interface.
#pragma once

#include <span>
#include <string>

namespace luge::cli {

inline constexpr size_t kLibraryWords = 4;

int serve_library(std::span<const std::string, kLibraryWords> words);

}  // namespace luge::cli
