// Traces for tests, written by hand into a folder that is removed afterwards.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "trace/track_writer.h"

namespace luge::testing {

class ScratchFolder {
public:
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

std::string read_bytes(const std::filesystem::path& path);
void write_bytes(const std::filesystem::path& path, std::string_view bytes);

struct ShellResult {
    int status = 0;
    std::string out;
    std::string err;
};
ShellResult run_shell(const std::string& command);

// One file with the process `app` (id 100), the module `app`, and threads 101, 102 and so on.
class ScratchTrace {
public:
    struct Settings {
        size_t block_events = trace::TrackWriter::kBlockEvents;
        trace::Recording recording = {.host = "here", .realtime_start = 1};
    };

    explicit ScratchTrace(Settings settings);
    ScratchTrace() : ScratchTrace(Settings()) {}

    const std::filesystem::path& folder() const { return folder_.path(); }
    std::filesystem::path path() const { return folder() / "scratch.luge"; }
    trace::FileWriter& file() { return file_; }
    // These describe the track or the name on first use.
    trace::TrackWriter& track(trace::TrackId id = 0);
    trace::NameId name(const std::string& text);

    // Writes events given as `10:main 20:parse 30:) 40:)`.
    ScratchTrace& play(std::string_view events, trace::TrackId id = 0);
    void flush();
    // Returns the folder.
    const std::filesystem::path& finish(trace::Nanos end = 0);

private:
    ScratchFolder folder_;
    Settings settings_;
    trace::FileWriter file_;
    std::deque<trace::TrackWriter> tracks_;
    std::map<std::string, trace::NameId> names_;
};

}  // namespace luge::testing
