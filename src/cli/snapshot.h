// Takes a snapshot of a running recording, for `luge snapshot` and for a program that asks through luge.h.
#pragma once

#include <chrono>
#include <filesystem>

#include "trace/model.h"

namespace luge::cli {

struct TakenSnapshot {
    std::filesystem::path file;
    trace::Nanos time = 0;  // up to which it has every event
};

// Saves the recording of that recorder, or of the one that traces that process. Throws an Error.
TakenSnapshot take_snapshot(int pid, const std::string& folder,
                            std::chrono::nanoseconds timeout = std::chrono::seconds(10));

}  // namespace luge::cli
