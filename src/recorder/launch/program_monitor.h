// Tells a recorder that has not started its program when to finish: when the program asks, or is gone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recorder/base/channel_file.h"
#include "recorder/processes/process_table.h"

namespace luge::recorder {

class ProgramMonitor {
public:
    // Throws an Error if there is no such process.
    explicit ProgramMonitor(int pid);

    const std::vector<std::string>& command() const { return command_; }
    int parent_pid() const { return parent_pid_; }
    // Nothing while the process runs.
    std::optional<ProgramEnd> end() const;
    // Like end(), but it also gives an end if the program has closed its tracer.
    std::optional<ProgramEnd> check(const ChannelFile& channel) const;

private:
    int pid_;
    File pidfd_;
    int parent_pid_ = 0;
    std::vector<std::string> command_;
};

}  // namespace luge::recorder
