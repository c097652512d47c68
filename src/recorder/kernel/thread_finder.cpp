#include "recorder/kernel/thread_finder.h"

#include <sys/stat.h>

#include "recorder/base/live_process.h"

namespace luge::recorder {
namespace {

// Ids are used again only after tens of thousands of others.
constexpr size_t kMostTranslations = 16 << 10;

int innermost_id(const std::string& ids) {
    return static_cast<int>(std::strtol(&ids[ids.find_last_of('\t') + 1], nullptr, 10));
}

}  // namespace

void ThreadFinder::begin_round() { is_listed_ = false; }

std::optional<ThreadFinder::OwnIds> ThreadFinder::own_ids(int pid, int tid) {
    if (!has_containers_) return OwnIds{collector_.processes().own_namespace(), pid, tid};
    if (translated_.size() > kMostTranslations) translated_.clear();
    const auto [known, is_new] = translated_.try_emplace(tid);
    if (struct stat space{}; is_new && stat(fmt::format("/proc/{}/ns/pid", tid).c_str(), &space) == 0)
        known->second = {space.st_ino, innermost_id(status_field(tid, "NStgid")),
                         innermost_id(status_field(tid, "NSpid"))};
    return known->second;
}

ThreadFinder::Found ThreadFinder::find(int pid, int tid, trace::Nanos time) {
    if (!std::exchange(is_listed_, true)) {
        threads_.clear();
        for (const TracedThread* thread : collector_.threads()) {
            threads_.emplace(thread->track.description().tid, thread);
            has_containers_ |= !collector_.processes().is_here(*thread->track.process());
        }
    }
    const std::optional<OwnIds> ids = own_ids(pid, tid);
    if (!ids) return {};
    // After an exec, one id stands for two threads.
    const TracedThread* thread = nullptr;
    for (auto [next, end] = threads_.equal_range(ids->tid); next != end; ++next) {
        const TracedProcess& process = *next->second->track.process();
        if (process.pid_namespace == ids->pid_namespace && process.description.start <= time &&
            (thread == nullptr || process.description.start >= thread->track.process()->description.start))
            thread = next->second;
    }
    if (thread != nullptr && has_containers_) translated_[tid]->process = thread->track.process();
    if (thread != nullptr) return {thread->track.process().get(), thread, ids->tid};
    const TracedProcess* process = collector_.processes().with_pid(ids->pid_namespace, ids->pid);
    if (process != nullptr) return {process, nullptr, ids->tid};
    // A thread's last samples may come after its process has been retired.
    if (const auto ended = ids->process.lock()) return {ended.get(), nullptr, ids->tid};
    return {&collector_.processes().first_process(), nullptr, tid};
}

}  // namespace luge::recorder
