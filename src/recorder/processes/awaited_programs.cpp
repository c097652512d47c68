#include "recorder/processes/awaited_programs.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <utility>

namespace luge::recorder {
namespace {

constexpr int kLoaderFailed = 127;
// A program that is killed sooner may not have got as far as the runtime.
constexpr trace::Nanos kLongestStart = 5'000'000'000;

}  // namespace

void AwaitedPrograms::add(Exec exec) {
    const int pid = exec.pid;
    awaited_.insert_or_assign(pid, std::move(exec));
}

void AwaitedPrograms::note_failed_exec(trace::ProcessId caller, int tid) {
    std::erase_if(awaited_, [&](const auto& entry) {
        return entry.second.caller == caller && entry.second.callers_tid == tid;
    });
}

void AwaitedPrograms::note_start(int pid, trace::Nanos time) {
    awaited_.erase(pid);
    latest_starts_[pid] = time;
}

void AwaitedPrograms::note_end(int pid, int wait_status, trace::Nanos time) {
    auto entry = awaited_.extract(pid);
    if (entry && (WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) != kLoaderFailed
                                         : time - entry.mapped().time > kLongestStart))
        ended_.push_back(std::move(entry.mapped()));
}

void AwaitedPrograms::report(Gaps& gaps) {
    for (const Exec& exec : std::exchange(ended_, {})) {
        if (const auto start = latest_starts_.find(exec.pid);
            start != latest_starts_.end() && start->second >= exec.time)
            continue;
        gaps.add({.what = fmt::format("{} ran untraced: Luge's runtime did not start in it, as when a "
                                      "security module forbids that",
                                      exec.path),
                  .process = exec.caller,
                  .time = exec.time,
                  .cuts_recording = true});
    }
}

}  // namespace luge::recorder
