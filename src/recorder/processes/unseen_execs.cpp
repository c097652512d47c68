#include "recorder/processes/unseen_execs.h"

#include <fmt/core.h>

#include <algorithm>

namespace luge::recorder {

void UnseenExecs::note_kernels_exec(int pid, std::string name, trace::Nanos time) {
    const auto start = latest_starts_.find(pid);
    const bool has_started = start != latest_starts_.end() && start->second >= time;
    // The runtime starts `luge` like that for a program's own tracer.
    if (!has_started && name != "luge") unstarted_.insert_or_assign(pid, Exec{std::move(name), time});
}

void UnseenExecs::note_start(int pid, trace::Nanos time) {
    if (const auto exec = unstarted_.find(pid); exec != unstarted_.end() && exec->second.time <= time)
        unstarted_.erase(exec);
    hooked_.erase(pid);
    latest_starts_[pid] = time;
}

void UnseenExecs::report(Gaps& gaps) const {
    // A program that is known to have run untraced has a gap of its own, and may have started the others.
    if (!can_tell_ ||
        std::ranges::any_of(unstarted_, [&](const auto& entry) { return hooked_.contains(entry.first); }))
        return;
    std::set<std::string_view> reported;
    for (const auto& [pid, exec] : unstarted_) {
        if (!reported.insert(exec.name).second) continue;
        gaps.add({.what = fmt::format(
                      "{} ran untraced: code that has no probes started it, by a system call of its own",
                      exec.name),
                  .time = exec.time});
    }
}

}  // namespace luge::recorder
