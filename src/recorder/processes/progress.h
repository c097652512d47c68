// The journal's two entries about the recording as a whole.
#pragma once

#include <filesystem>
#include <string>

#include "recorder/base/clock.h"
#include "recorder/stacks/scope.h"

namespace luge::recorder {

// Journal::Topic::kRecording holds this, then the path of the trace's file.
struct RecordingStamp {
    uint64_t channel_layout;
    int64_t monotonic_start;
};

// Journal::Topic::kProgress holds this. It is part of every commit.
struct Progress {
    // The trace's file up to here holds exactly what the other entries say has been read.
    uint64_t trace_bytes;
    // A flight recorder replaces its file with a shorter copy, and may be killed just before or after.
    uint64_t cuts;        // how often that had happened, as in the file's trace::Window
    uint64_t copy_bytes;  // replaces `trace_bytes` if the file has had one cut more; or 0
    ClockLine clock;
    trace::Nanos now;
    trace::NameId next_name;
    trace::TrackId next_track;
    trace::StackId last_fiber;
    trace::ProcessId next_process;
    trace::ProcessId first_process;
    Scope scope;
};

inline std::filesystem::path journal_path(const std::filesystem::path& channel) {
    return channel.string() + ".journal";
}

}  // namespace luge::recorder
