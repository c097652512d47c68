#include "recorder/base/cpu_limits.h"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace luge::recorder {

std::string allowed_cpus(int pid) {
    constexpr size_t kMostCpus = 8192;
    std::string bits(kMostCpus / 8, '\0');
    if (sched_getaffinity(pid, bits.size(), reinterpret_cast<cpu_set_t*>(bits.data())) != 0) return {};
    return bits.substr(0, bits.find_last_not_of('\0') + 1);
}

double cpu_quota() {
    std::ifstream groups("/proc/self/cgroup");
    std::string line;
    while (std::getline(groups, line) && !line.starts_with("0::/")) continue;
    if (!groups) return 0;
    double least = 0;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
        double quota = 0;
        double period = 0;
        if (std::ifstream("/sys/fs/cgroup" / group / "cpu.max") >> quota >> period && period > 0)
            least = least > 0 ? std::min(least, quota / period) : quota / period;
        if (group.empty()) return least;
    }
}

}  // namespace luge::recorder
