#include "recorder/processes/process_table.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <sstream>

#include "recorder/base/cpu_limits.h"
#include "recorder/base/process_status.h"

namespace luge::recorder {
namespace {

using How = trace::ProcessEnd::How;

constexpr size_t kMostPidfds = 512;
constexpr size_t kRetiredKept = 256;
constexpr size_t kLongestCommand = 16 << 20;  // the kernel allows 6 MB

uint64_t own_pid_namespace() {
    struct stat status {};
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

std::string_view why_untraced(channel::ExecTarget target) {
    switch (target) {
        case channel::ExecTarget::kStatic:
            return "it is statically linked";
        case channel::ExecTarget::kForeign:
            return "it is not a 64-bit program for glibc";
        case channel::ExecTarget::kPrivileged:
            return "it runs with raised privileges";
        default:
            return "it cannot use Luge's files, as in a sandbox or after a change of user or root";
    }
}

}  // namespace

ProcessTable::ProcessTable(const FunctionTable& functions, trace::FileWriter& writer, Gaps& gaps,
                           Journal& journal)
    : functions_(functions),
      writer_(writer),
      gaps_(gaps),
      journal_(journal),
      own_namespace_(own_pid_namespace()) {}

ProcessTable::ProcessPtr ProcessTable::add(Identity identity, int parent_pid, trace::Nanos time) {
    auto process = std::make_shared<TracedProcess>(functions_);
    process->description = {
        .id = next_id_++, .pid = identity.second, .parent_pid = parent_pid, .start = time};
    process->description.end.how = How::kRunning;
    process->pid_namespace = identity.first;
    if (!salvaging_ && identity.first == own_namespace_ && by_identity_.size() < kMostPidfds)
        process->pidfd = open_pidfd(identity.second);
    return by_identity_[identity] = process;
}

void ProcessTable::add_first(int pid, std::vector<std::string> command, trace::Nanos time) {
    first_ = add({own_namespace_, pid}, getpid(), time);
    first_->description.command = std::move(command);
    unseen_execs_.note_hooked_exec(pid);
    describe(*first_);
}

void ProcessTable::add_running(int pid, int parent_pid, const std::vector<std::string>& command,
                               trace::Nanos time) {
    if (by_identity_.contains({own_namespace_, pid})) return;
    const ProcessPtr process = threadless_.emplace_back(add({own_namespace_, pid}, parent_pid, time));
    process->description.command = command;
    describe(*process);
}

void ProcessTable::add_module_to(int pid, trace::ModuleId module, uint64_t bias) {
    if (const auto found = by_identity_.find({own_namespace_, pid}); found != by_identity_.end())
        found->second->add_module(module, bias);
}

void ProcessTable::set_rank_of_first(int rank, int ranks) {
    first_->description.rank = rank;
    first_->description.ranks = ranks;
    describe(*first_);
}

void ProcessTable::start(const channel::ProcessStart& start, trace::Nanos time) {
    if (start.parent_key == 0) awaited_.note_start(start.pid, time);
    ProcessPtr parent = find(start.parent_key);
    uint64_t assumed_namespace = parent ? parent->pid_namespace : own_namespace_;
    Identity identity(start.pid_namespace != 0 ? start.pid_namespace : assumed_namespace, start.pid);
    // A record that the program has overwritten may name an unrelated process, which Luge must neither poll
    // nor wait for. Such a pid is filed under a namespace that does not exist.
    if (!salvaging_ && identity.first == own_namespace_ &&
        (started_before_luge(start.pid) || start.pid <= 0) && !by_identity_.contains(identity))
        identity.first = ~own_namespace_;
    if (identity.first != own_namespace_) unseen_execs_.note_other_namespace();
    if (start.parent_key == 0) unseen_execs_.note_start(start.pid, time);

    ProcessPtr process;
    if (auto known = by_identity_.find(identity); known != by_identity_.end()) {
        process = known->second;
        bool same_process = start.parent_key == 0 && !process->last_instruction;
        if (!same_process)
            retire(std::exchange(process, nullptr));  // its pid has been reused
        else if (process->key != 0)
            process = confirm_exec(process, time);
    }
    if (!process && start.parent_key == 0 && !spawned_.empty()) spawned_.pop_back();
    if (!process) process = add(identity, start.parent_pid, time);
    if (parent) {
        process->description.command = parent->description.command;
        process->biases = parent->biases;
        process->stubs = parent->stubs;
        process->fibers = parent->fibers.without_frames();
    }
    if (process == first_) process->description.parent_pid = start.parent_pid;
    std::string& cpus = process->description.cpus;
    if (!salvaging_ && identity.first == own_namespace_) cpus = allowed_cpus(start.pid);
    if (cpus.empty() && !salvaging_) cpus = parent ? parent->description.cpus : allowed_cpus(0);
    process->key = start.key;
    by_key_[start.key] = process;
    describe(*process);
}

ProcessTable::ProcessPtr ProcessTable::find(uint32_t key) const {
    auto found = by_key_.find(key);
    return found != by_key_.end() ? found->second : nullptr;
}

const TracedProcess* ProcessTable::with_pid(uint64_t pid_namespace, int pid) const {
    const auto found = by_identity_.find({pid_namespace, pid});
    return found != by_identity_.end() ? found->second.get() : nullptr;
}

std::vector<const trace::Process*> ProcessTable::running_here() const {
    std::vector<const trace::Process*> running;
    for (const auto& [identity, process] : by_identity_)
        if (is_here(*process) && (process->live_threads > 0 || process == first_))
            running.push_back(&process->description);
    return running;
}

bool ProcessTable::has_living() const {
    return std::ranges::any_of(by_identity_, [&](const auto& entry) {
        const TracedProcess& process = *entry.second;
        if (process.pidfd) return poll_events(process.pidfd) == 0;
        return process.key == 0 && process.description.end.how == How::kRunning && is_here(process) &&
               kill(process.description.pid, 0) == 0;
    });
}

bool ProcessTable::awaits_spawned(trace::Nanos since) const {
    return !spawned_.empty() && spawned_.back() >= since;
}

void ProcessTable::add_arguments(TracedProcess& process, std::string_view piece) {
    if (process.arguments.size() < kLongestCommand) process.arguments += piece;
    // Only a full piece may have another after it, and the command is written again at the end anyway.
    if (!process.arguments.ends_with('\0')) return;
    process.description.command.clear();
    std::istringstream words(process.arguments);
    for (std::string word; std::getline(words, word, '\0');) process.description.command.push_back(word);
    if (piece.size() < channel::kMaxMessageSize) writer_.write(process.description);
}

void ProcessTable::note_exec(TracedProcess& process, channel::Exec exec, TracedProcess::PendingExec details) {
    const int pid = exec.vfork_child != 0 ? exec.vfork_child : process.description.pid;
    unseen_execs_.note_hooked_exec(pid);
    // Only a record that the program has overwritten lacks a path.
    if (details.target == channel::ExecTarget::kTraceable && !details.path.empty())
        awaited_.add({pid, details.tid, process.description.id, details.path, details.time});
    if (exec.vfork_child != 0 && details.target == channel::ExecTarget::kTraceable)
        spawned_.push_back(details.time);
    else if (exec.vfork_child != 0)
        report_untraced(process, details);
    else
        process.exec = std::move(details);
    save(process);
}

void ProcessTable::note_failed_exec(TracedProcess& process, int tid) {
    awaited_.note_failed_exec(process.description.id, tid);
    if (!process.exec && !spawned_.empty()) spawned_.pop_back();
    process.exec.reset();
    save(process);
}

void ProcessTable::report_untraced(const TracedProcess& process, const TracedProcess::PendingExec& exec) {
    if (exec.target == channel::ExecTarget::kTraceable) return;
    const bool is_sampled =
        exec.target == channel::ExecTarget::kStatic || exec.target == channel::ExecTarget::kForeign;
    gaps_.add({.what = fmt::format("{} ran untraced: {}", exec.path, why_untraced(exec.target)),
               .process = process.description.id,
               .time = exec.time,
               .cuts_recording = !is_sampled});
}

ProcessTable::ProcessPtr ProcessTable::confirm_exec(const ProcessPtr& old, trace::Nanos time) {
    std::optional<TracedProcess::PendingExec> exec = std::exchange(old->exec, std::nullopt);
    old->description.end = {.how = How::kExec, .time = exec ? exec->time : time};
    old->last_instruction = old->description.end.time;
    old->has_status = true;
    ProcessPtr next = add({old->pid_namespace, old->description.pid}, old->description.parent_pid,
                          old->description.end.time.value());
    next->description.rank = old->description.rank;
    next->description.ranks = old->description.ranks;
    if (old->pidfd) next->pidfd = std::move(old->pidfd);
    if (exec) {
        old->description.end.tid = exec->tid;
        next->description.command = {exec->path};
        report_untraced(*next, *exec);
    }
    if (old == first_) first_ = next;
    retire(old);
    describe(*next);
    threadless_.push_back(next);
    return next;
}

void ProcessTable::note_status(const TracedProcess* parent, int pid, int wait_status, trace::Nanos time) {
    awaited_.note_end(pid, wait_status, time);
    auto found = by_identity_.find({parent != nullptr ? parent->pid_namespace : own_namespace_, pid});
    if (found == by_identity_.end()) return;
    ProcessPtr process = found->second;
    if (process->exec) process = confirm_exec(process, time);
    process->note_status(wait_status, time);
    if (parent == nullptr && process->description.end.how == How::kSignal && main_thread_faulted(pid))
        process->description.end.tid = pid;
    retire(process);
}

void ProcessTable::note_end_of_first(const ProgramEnd& end, trace::Nanos time) {
    if (end.wait_status) return note_status(nullptr, first_->description.pid, *end.wait_status, time);
    if (!end.runs_on) retire(ProcessPtr(first_));
}

void ProcessTable::note_thread_end(const ProcessPtr& process) {
    if (--process->live_threads > 0) return;
    threadless_.push_back(process);
    if (process->has_status) save(*process);
}

// Finds out what became of a process without threads. Returns false if it is worth asking again.
bool ProcessTable::is_settled(const ProcessPtr& process, trace::Nanos time) {
    if (process->has_status || process->live_threads > 0 || (process == first_ && !salvaging_)) return true;
    if (process->exec) {
        confirm_exec(process, time);
        return true;
    }
    if (process->pidfd) {
        int events = poll_events(process->pidfd);
        if (events == 0) return false;  // it lives on in threads that have made no call
        std::optional<int> status = status_from_kernel(process->pidfd);
        // An orphan may stay a zombie for long. Its status reads as 0 to those who may not trace it.
        if (!status && !process->last_instruction && process->pid_namespace == own_namespace_)
            if (const std::optional<int> of_zombie = status_of_zombie(process->description.pid);
                of_zombie != 0)
                status = of_zombie;
        if (status) {
            awaited_.note_end(process->description.pid, *status, time);
            process->note_status(*status, time);
            retire(process);
            return true;
        }
    } else if (!salvaging_ && process->key == 0 && process->pid_namespace == own_namespace_ &&
               kill(process->description.pid, 0) == 0) {
        return false;
    }
    trace::ProcessEnd& end = process->description.end;
    if (end.how == How::kRunning) end = {.how = How::kUnknown, .time = time};
    // Unless the process has reported its own end, its parent or the kernel may still give its status.
    if (process->last_instruction)
        retire(process);
    else if (process->pidfd && (poll_events(process->pidfd) & POLLHUP) == 0)
        return false;
    else if (!salvaging_)
        note_vanished(process, time);
    return true;
}

void ProcessTable::note_vanished(const ProcessPtr& process, trace::Nanos time) {
    // Once the process has been reaped, a program that starts with its pid is another process.
    if (process->pidfd) process->last_instruction = time;
    process->pidfd = {};
    vanished_.push_back(process);
    if (vanished_.size() <= kRetiredKept) return;
    const ProcessPtr oldest = vanished_.front();
    vanished_.pop_front();
    if (!oldest->has_status && oldest->live_threads == 0) retire(oldest);
}

void ProcessTable::follow_up(trace::Nanos time) {
    for (const ProcessPtr& process : std::exchange(threadless_, {}))
        if (!is_settled(process, time)) threadless_.push_back(process);
}

void ProcessTable::retire(const ProcessPtr& process) {
    if (process->description.end.how == How::kRunning) process->description.end.how = How::kUnknown;
    writer_.write(process->description);
    if (process != first_) killed_.add_if_killed(process->description);
    process->has_status = true;
    save(*process);
    process->pidfd = {};
    // The key stays valid for a while: a child that was just forked may not have announced itself yet, and
    // inherits the modules.
    retired_keys_.push_back(process->key);
    if (retired_keys_.size() > kRetiredKept) {
        by_key_.erase(retired_keys_.front());
        retired_keys_.pop_front();
    }
    auto latest = by_identity_.find({process->pid_namespace, process->description.pid});
    if (latest != by_identity_.end() && latest->second == process) by_identity_.erase(latest);
}

void ProcessTable::finish(trace::Nanos time) {
    follow_up(time);
    awaited_.report(gaps_);
    unseen_execs_.report(gaps_);
    for (const auto& [identity, process] : by_identity_) {
        // One that has called `exit` is running until it calls `_exit`.
        if (process->live_threads > 0 && !process->last_instruction)
            process->description.end = {.how = How::kRunning};
        if (process->description.end.how == How::kRunning) still_running_++;
        writer_.write(process->description);
    }
}

void ProcessTable::save(const TracedProcess& process) {
    if (process.has_status && process.live_threads == 0)
        journal_.erase(Journal::Topic::kProcess, process.description.id);
    else
        journal_.set(Journal::Topic::kProcess, process.description.id, process.pack());
}

void ProcessTable::describe(const TracedProcess& process) {
    writer_.write(process.description);
    save(process);
}

void ProcessTable::restore(const Journal::Entries& journal,
                           const std::map<trace::ProcessId, trace::Process>& described,
                           const Progress& progress) {
    salvaging_ = true;
    next_id_ = progress.next_process;
    for (const auto& [id, description] : described) {
        auto entry = journal.find({Journal::Topic::kProcess, id});
        if (entry == journal.end()) continue;
        auto process = std::make_shared<TracedProcess>(functions_);
        process->description = description;
        process->unpack(entry->second);
        if (!process->has_status) by_identity_[{process->pid_namespace, description.pid}] = process;
        if (process->key != 0) by_key_[process->key] = process;
        if (id == progress.first_process) first_ = process;
        threadless_.push_back(process);
    }
}

bool ProcessTable::presume_first_killed(trace::Nanos time) {
    if (first_->exec && first_->live_threads == 0) confirm_exec(ProcessPtr(first_), time);
    if (first_->live_threads > 0 || first_->description.end.how != How::kRunning) return false;
    first_->description.end = {.how = How::kSignal, .signal = SIGKILL, .time = time};
    return true;
}

}  // namespace luge::recorder
