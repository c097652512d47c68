#include "recorder/attach/sleepers.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "recorder/ptrace/x86_64/cut_transfer.h"

namespace luge::recorder {
namespace {

// When the thread last ran, by the scheduler's clock of its core. 0 if the kernel does not tell.
int64_t last_run(int pid, int tid) {
    const std::string text(ProcFile(fmt::format("/proc/{}/task/{}/sched", pid, tid)).read());
    const size_t position = text.find("\nse.exec_start");
    long milliseconds = 0, nanoseconds = 0;
    if (position != std::string::npos)
        std::sscanf(&text[position], "%*s : %ld.%ld", &milliseconds, &nanoseconds);
    return milliseconds * 1'000'000 + nanoseconds;
}

// How far the scheduler's clock of a core is behind CLOCK_MONOTONIC. It leaves out interrupts and what a
// hypervisor takes, so each core has its own lag, and a sleep never seems longer than it was.
std::optional<int64_t> lag_of_core(int core) {
    cpu_set_t usual, only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    // A core that Luge was not given may never let it run.
    if (sched_getaffinity(0, sizeof usual, &usual) != 0 || !CPU_ISSET(core, &usual) ||
        sched_setaffinity(0, sizeof only, &only) != 0)
        return std::nullopt;
    timespec unused{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &unused);  // brings the scheduler's figures up to date
    const int64_t own_run = last_run(getpid(), gettid());
    const int64_t lag = monotonic_now() - own_run;
    sched_setaffinity(0, sizeof usual, &usual);
    return own_run != 0 ? std::optional(lag) : std::nullopt;
}

bool may_end_early(const SystemCall& call) {
    return is_fragile(call) || call.number == SYS_read || call.number == SYS_readv;
}

}  // namespace

Sleepers::Sleepers(int pid, std::span<const int> threads) : pid_(pid) {
    std::map<int, std::vector<std::pair<int, int64_t>>> runs_by_core;
    for (int tid : threads) {
        TaskFiles files(pid, tid);
        const std::optional<BlockedAt> blocked = files.blocked_at();
        if (!blocked || !may_end_early(blocked->call)) continue;
        // The count of switches is read first, so that if it is unchanged later, the other readings are of
        // one sleep.
        const std::optional<TaskStatus> status = files.status();
        const std::optional<TaskStat> stat = files.stat();
        if (!status || !stat || stat->state != 'S') continue;
        sleeps_[tid] = {status->voluntary_switches, monotonic_now(), control_of(tid, blocked->call)};
        if (const int64_t run = last_run(pid, tid); run != 0) runs_by_core[stat->cpu].emplace_back(tid, run);
    }
    for (const auto& [core, runs] : runs_by_core) {
        const std::optional<int64_t> lag = lag_of_core(core);
        for (const auto& [tid, run] : runs)
            if (lag) sleeps_[tid].since = std::min(sleeps_[tid].since, run + *lag);
    }
    // A thread that has woken meanwhile may be in another wait by the time of the stop.
    std::erase_if(sleeps_, [&](const auto& sleep) {
        return TaskFiles(pid, sleep.first).stat().value_or(TaskStat()).state != 'S';
    });
}

EarlierWait Sleepers::wait_of(int tid) const {
    const auto sleep = sleeps_.find(tid);
    // The stop itself is one switch.
    if (sleep != sleeps_.end() && TaskFiles(pid_, tid).status().value_or(TaskStatus()).voluntary_switches <=
                                      sleep->second.voluntary_switches + 1)
        return {sleep->second.since, true, sleep->second.control};
    return {monotonic_now(), false};
}

}  // namespace luge::recorder
