// What `luge record` has been asked for, and the two ways to carry it out.
#pragma once

#include <chrono>

#include "cli/command.h"
#include "recorder/recorder.h"
#include "support/placeholders.h"

namespace luge::cli {

struct RecordRequest {
    // Throws a UsageError.
    explicit RecordRequest(const Arguments& arguments);

    // Completes `output`, and names the file in the options.
    void prepare_folder(const PathSubject& subject);
    // Of a recording that starts now.
    std::chrono::steady_clock::time_point deadline() const;
    // An outcome replaces the words on how the program ended.
    void report(recorder::Summary summary, const std::string& outcome = {}) const;

    recorder::RecorderOptions options;
    std::vector<int> pids;
    std::optional<trace::Nanos> duration;
    std::string output;
    bool is_quiet;
};

// From the values of --pid. Throws a UsageError.
std::vector<int> parse_pids(const std::vector<std::string>& values);

// These return the exit status.
int record_launched(RecordRequest request, const std::vector<std::string>& command);
int record_running(RecordRequest request, bool ignores_seccomp);

}  // namespace luge::cli
