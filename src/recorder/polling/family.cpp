#include "recorder/polling/family.h"

#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <memory>

#include "recorder/base/process_status.h"

namespace luge::recorder {
namespace {

constexpr int kMostChecks = 1024, kMostChecksInAHurry = 16;
constexpr int kMostBacklog = 4096;
constexpr int64_t kShortestWalkIntervalNs = 100'000'000;
constexpr int64_t kIntervalPerWalkTime = 200;

}  // namespace

void Family::add_process(int pid) {
    if (threads_.try_emplace(pid).second) walk(pid);
}

void Family::add(Member member) {
    if (threads_[member.pid].insert(member.tid).second) found_.push_back(member);
}

void Family::forget(Member member) {
    const auto process = threads_.find(member.pid);
    if (process == threads_.end()) return;
    process->second.erase(member.tid);
    if (!process->second.empty()) return;
    // The process's last known thread may have started another, or have taken the main thread's id in an
    // exec.
    walk(member.pid);
    for (Member& found : found_) found.is_new &= found.tid != member.pid;
    if (threads_[member.pid].empty()) threads_.erase(member.pid);
}

// Returns false if there is no such thread.
bool Family::check_id(int id) {
    const std::optional<TaskStatus> status = TaskFiles(id, id).status();
    if (status && status->pid != getpid() &&
        (threads_.contains(status->pid) || threads_.contains(status->parent)))
        add({status->pid, id});
    return status.has_value();
}

void Family::walk(int pid) {
    for (std::vector<int> left = {pid}; !left.empty();) {
        const int next = left.back();
        left.pop_back();
        const std::string folder = fmt::format("/proc/{}/task", next);
        const std::unique_ptr<DIR, int (*)(DIR*)> threads(opendir(folder.c_str()), closedir);
        while (const dirent* entry = threads ? readdir(threads.get()) : nullptr) {
            const int tid = std::atoi(entry->d_name);
            if (tid == 0) continue;
            const auto known = threads_.find(next);
            if ((known == threads_.end() || !known->second.contains(tid)) && runs_programs_code(next, tid))
                add({next, tid});
            std::ifstream children(fmt::format("{}/{}/children", folder, tid));
            for (int child = 0; children >> child;)
                if (child != getpid() && !threads_.contains(child)) left.push_back(child);
        }
    }
}

std::vector<Family::Member> Family::find_new(int64_t now, bool has_time) {
    const std::string_view load = load_average_.read();
    const int last_id = std::atoi(std::string(load.substr(load.rfind(' ') + 1)).c_str());
    for (const int id : std::exchange(not_yet_listed_, {})) check_id(id);
    if (last_checked_ == 0 || last_id < last_checked_ || last_id - last_checked_ > kMostBacklog)
        last_checked_ = last_id;
    for (const int end = std::min(last_id, last_checked_ + (has_time ? kMostChecks : kMostChecksInAHurry));
         last_checked_ < end;)
        if (!check_id(++last_checked_)) not_yet_listed_.push_back(last_checked_);

    // Some containers show a made-up last id, so even one that stands still only makes walks rarer.
    const int64_t extra_delay = last_id == id_at_last_walk_ ? 10 * kShortestWalkIntervalNs : 0;
    if (has_time && now >= next_walk_ + extra_delay) {
        std::vector<int> processes;
        processes.reserve(threads_.size());
        for (const auto& [pid, threads] : threads_) processes.push_back(pid);
        for (const int pid : processes) walk(pid);
        std::erase_if(threads_, [](const auto& process) { return process.second.empty(); });
        id_at_last_walk_ = last_id;
        next_walk_ = now + std::max(kShortestWalkIntervalNs, (monotonic_now() - now) * kIntervalPerWalkTime);
    }
    return std::exchange(found_, {});
}

}  // namespace luge::recorder
