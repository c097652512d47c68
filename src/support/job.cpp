#include "support/job.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <charconv>
#include <cstdlib>
#include <fstream>
#include <vector>

namespace luge {
namespace {

struct Launcher {
    const char* rank;
    const char* ranks;
    std::vector<const char*> identity;
};

std::string text_of(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : "";
}

std::optional<int> number_of(const char* variable) {
    const std::string text = text_of(variable);
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && number >= 0 ? std::optional(number) : std::nullopt;
}

// MPICH's launcher puts no name of the job into the environment. But its proxies, which hold the other end of
// the PMI socket, are all told where to call back.
std::string hydra_identity() {
    ucred proxy{};
    socklen_t size = sizeof proxy;
    if (getsockopt(number_of("PMI_FD").value_or(-1), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0) return "";
    std::ifstream words(fmt::format("/proc/{}/cmdline", proxy.pid));
    std::string word;
    while (std::getline(words, word, '\0') && word != "--control-port") {
    }
    return std::getline(words, word, '\0') ? word.substr(word.rfind(':') + 1) : "";
}

}  // namespace

std::optional<JobRank> own_job_rank() {
    // Slurm comes last: under mpirun, its variables are about the launcher's daemons.
    const std::vector<Launcher> launchers = {
        {"OMPI_COMM_WORLD_RANK",
         "OMPI_COMM_WORLD_SIZE",
         {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", {"MPIRUN_ID"}},
        {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "SLURM_JOB_ID"}},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    };
    for (const Launcher& launcher : launchers) {
        const std::optional<int> rank = number_of(launcher.rank);
        const std::optional<int> ranks = number_of(launcher.ranks);
        if (!rank || !ranks || *rank >= *ranks) continue;
        if (*ranks == 1) break;  // such as a shell that srun has started
        std::string identity = fmt::format("{} {}", *ranks, hydra_identity());
        for (const char* variable : launcher.identity) identity += " " + text_of(variable);
        return JobRank{fmt::format("{:08x}", static_cast<uint32_t>(std::hash<std::string>()(identity))),
                       *rank, *ranks};
    }
    return std::nullopt;
}

}  // namespace luge
