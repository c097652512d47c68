// The parallel job that a launcher such as mpirun or srun has started this process in.
#pragma once

#include <optional>
#include <string>

namespace luge {

// Which rank of which job a process is.
struct JobRank {
    std::string job;  // the same for all its ranks, and fit for a file's name
    int rank = 0;
    int ranks = 0;
};

std::optional<JobRank> own_job_rank();

}  // namespace luge
