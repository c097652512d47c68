// What `luge record` has been asked for, and the two ways to carry it out.
#pragma once

#include <chrono>

#include "cli/command.h"
#include "recorder/session/recorder.h"
#include "support/placeholders.h"

namespace luge::cli {

struct RecordRequest {
    enum class Descendants : uint8_t { kBackground, kWait, kCut };

    // Throws a UsageError.
    explicit RecordRequest(const Arguments& arguments);

    // Completes `output`, and names the file in the options.
    void prepare_folder(const PathSubject& subject);
    // When a recording that starts now must end.
    std::chrono::steady_clock::time_point deadline() const;
    // An outcome replaces the words on how the program ended.
    void report(recorder::Summary summary, const std::string& outcome = {}) const;
    // Reports how the program ended, while the recording of its descendants goes on.
    void report_program(const recorder::Summary& summary) const;
    // The trace's folder: the one that was asked for, unless a later run has moved the trace.
    std::string folder_of(const recorder::Summary& summary) const;

    recorder::RecorderOptions options;
    std::vector<int> pids;
    std::optional<trace::Nanos> duration;
    std::string output;
    bool is_quiet;
    Descendants descendants = Descendants::kBackground;
    std::filesystem::file_time_type started = std::filesystem::file_time_type::clock::now();
};

// From the values of --pid. Throws a UsageError.
std::vector<int> parse_pids(const std::vector<std::string>& values);

// Each records as requested, and returns Luge's exit status.
int record_launched(RecordRequest request, const std::vector<std::string>& command);
int record_running(RecordRequest request, bool ignores_seccomp);

}  // namespace luge::cli
