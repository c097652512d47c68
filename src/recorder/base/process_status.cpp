#include "recorder/base/process_status.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

namespace luge::recorder {
namespace {

// The fields of /proc/PID/stat, by their numbers in proc(5).
class Stat {
public:
    static constexpr size_t kState = 3, kParent = 4, kFlags = 9, kStartTime = 22, kExitCode = 52;

    explicit Stat(int pid, int tid = 0) {
        std::string line;
        std::getline(std::ifstream(tid != 0 ? fmt::format("/proc/{}/task/{}/stat", pid, tid)
                                            : fmt::format("/proc/{}/stat", pid)),
                     line, '\0');
        std::istringstream words(line.substr(line.rfind(')') + 1));
        fields_.insert(fields_.end(), std::istream_iterator<std::string>(words), {});
    }

    std::string text(size_t field) const { return field < fields_.size() ? fields_[field] : ""; }
    long number(size_t field) const { return std::strtol(text(field).c_str(), nullptr, 10); }

private:
    std::vector<std::string> fields_{kState};
};

}  // namespace

File open_pidfd(int pid) { return File(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

int poll_events(const File& pidfd) {
    pollfd polled{.fd = pidfd.descriptor(), .events = POLLIN};
    poll(&polled, 1, 0);
    return polled.revents;
}

// PIDFD_GET_INFO with PIDFD_INFO_EXIT.
std::optional<int> status_from_kernel(const File& pidfd) {
    constexpr uint64_t kWantExit = 1 << 3;
    struct {
        uint64_t mask = kWantExit;
        std::array<uint32_t, 13> ids{};
        int32_t wait_status = 0;
    } info;
    if (ioctl(pidfd.descriptor(), _IOWR(0xff, 11, info), &info) != 0 || (info.mask & kWantExit) == 0)
        return std::nullopt;
    return info.wait_status;
}

std::optional<int> status_of_zombie(int pid) {
    const Stat stat(pid);
    if (stat.text(Stat::kState) != "Z") return std::nullopt;
    return static_cast<int>(stat.number(Stat::kExitCode));
}

bool main_thread_faulted(int pid) {
    constexpr long kDumpedCore = 0x200;  // PF_DUMPCORE
    return (Stat(pid).number(Stat::kFlags) & kDumpedCore) != 0;
}

bool runs_programs_code(int pid, int tid) {
    constexpr long kExiting = 0x4, kIoWorker = 0x10, kKernelThread = 0x200000;
    const Stat stat(pid, tid);
    return !stat.text(Stat::kState).empty() &&
           (stat.number(Stat::kFlags) & (kExiting | kIoWorker | kKernelThread)) == 0;
}

bool started_before_luge(int pid) {
    static const long own_start = Stat(getpid()).number(Stat::kStartTime);
    const Stat stat(pid);
    return !stat.text(Stat::kStartTime).empty() && stat.number(Stat::kStartTime) < own_start;
}

std::optional<int64_t> start_in_unix_seconds(int pid) {
    const Stat stat(pid);
    timespec since_boot{};
    if (stat.text(Stat::kStartTime).empty() || clock_gettime(CLOCK_BOOTTIME, &since_boot) != 0)
        return std::nullopt;
    return time(nullptr) - since_boot.tv_sec + stat.number(Stat::kStartTime) / sysconf(_SC_CLK_TCK);
}

int parent_of(int pid) { return static_cast<int>(Stat(pid).number(Stat::kParent)); }

}  // namespace luge::recorder
