// Fills in the placeholders of an output path, such as `%pid%` and `%env{NAME}%`, as rocprofv3 does.
#pragma once

#include <string>
#include <vector>

#include "support/job.h"

namespace luge {

// The program that an output is about.
struct PathSubject {
    int pid = 0;
    int parent_pid = 0;
    std::vector<std::string> command;
    std::string host;            // this machine, if empty
    std::optional<JobRank> job;  // this process's own, if there is none
};

// Unknown placeholders stay as they are.
std::string expand_placeholders(std::string path, const PathSubject& subject);

std::string host_name();

}  // namespace luge
