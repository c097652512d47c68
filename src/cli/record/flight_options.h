// The options of `luge record` that make it a flight recorder.
#pragma once

#include "cli/command.h"
#include "recorder/session/recorder.h"

namespace luge::cli {

inline constexpr size_t kDefaultSnapshots = 10;

// Reads --last, --snapshot-if and --max-snapshots. Throws a UsageError.
void parse_flight_options(const Arguments& arguments, recorder::RecorderOptions& options);

}  // namespace luge::cli
