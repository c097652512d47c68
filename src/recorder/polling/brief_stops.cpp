#include "recorder/polling/brief_stops.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "recorder/base/held_threads.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;

// If the tracer slept instead, the stopped thread would have to wait for its core to wake.
constexpr int64_t kLongestSpinNs = 100'000;
constexpr int64_t kCheckIntervalNs = 2'000'000;
constexpr int64_t kLongestSleepNs = 20'000'000;
constexpr int64_t kLongestFinishNs = 2'000'000'000;
constexpr int kAtExec = SIGTRAP | PTRACE_EVENT_EXEC << 8;

sigset_t only_sigchld() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signals;
}

// Each stop sends the tracer SIGCHLD, which would wake the signal relay. The kernel drops it if it is
// unblocked.
void set_sigchld(int how) {
    const sigset_t signals = only_sigchld();
    pthread_sigmask(how, &signals, nullptr);
}

bool has_ended(int tid) {
    siginfo_t info{};
    return waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 && info.si_pid != 0 &&
           info.si_code != CLD_TRAPPED;
}

// A traced thread's parent learns of its end only after the tracer has reaped it.
void reap(int tid) {
    siginfo_t info{};
    waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL);
}

// ptrace refuses a thread that has taken another's id in an exec, until that stop is collected.
void collect_exec(int tid) {
    siginfo_t info{};
    if (waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0 &&
        info.si_code == CLD_TRAPPED && info.si_status == kAtExec)
        waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | __WALL);
}

bool is_traced_here(int pid, int tid) {
    return TaskFiles(pid, tid).status().value_or(TaskStatus()).tracer == gettid();
}

}  // namespace

BriefStops::~BriefStops() {
    for (size_t left = held_.size(); left > 0; left--) HeldThreads::remove();
}

int BriefStops::request(const Request& request) {
    if (!reaper_.joinable() && std::ranges::count(held_, request.pid, &Held::pid) > 0)
        reaper_ = std::jthread([this](const std::stop_token& stop) { reap_while_seizing(stop); });
    if (!HeldThreads::try_add()) return EAGAIN;
    if (request.is_on_cpu) set_sigchld(SIG_UNBLOCK);
    // If the tracer is preempted before it interrupts, an exec must not get away without its privileges.
    const int cause = ptrace(PTRACE_SEIZE, request.tid, 0, PTRACE_O_TRACEEXEC) == 0 ? 0 : errno;
    bool is_over = cause != 0;
    Held held{request};
    if (!is_over) {
        ptrace(PTRACE_INTERRUPT, request.tid, 0, 0);
        held.since = monotonic_now();
        held.next_check = held.since + kCheckIntervalNs;
        while (request.is_on_cpu && !is_over && monotonic_now() < held.since + kLongestSpinNs)
            is_over = serve_if_stopped(held);
    }
    if (is_over) {
        HeldThreads::remove();
    } else {
        const std::scoped_lock lock(mutex_);
        held_.push_back(held);
    }
    if (request.is_on_cpu) {
        set_sigchld(SIG_BLOCK);
        forward_sigchld();
    }
    return cause;
}

// A signal-delivery stop is never collected with `wait`. So if Luge dies, the signal is still delivered.
bool BriefStops::serve_if_stopped(Held& held) {
    siginfo_t cause{};
    if (ptrace(PTRACE_GETSIGINFO, held.tid, 0, &cause) != 0) return false;
    if (cause.si_signo == SIGTRAP && cause.si_code == kAtExec) {
        // The exec stop is still inside the call, and has replaced the stop that was asked for.
        ptrace(PTRACE_INTERRUPT, held.tid, 0, 0);
        ptrace(PTRACE_CONT, held.tid, 0, 0);
        return false;
    }
    const int signal = cause.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : cause.si_signo;
    StoppedThread thread(held.pid, held.tid, signal);
    if (!thread) return false;
    // The repair comes first, since it is what Luge's death would leave undone.
    const Disturbance disturbance = thread.repair(std::nullopt, held.sleep);
    if (held.client != nullptr) held.client->copy(thread);
    // Detaching fails if the thread has been killed meanwhile. A thread in a group stop goes back to it.
    if (ptrace(PTRACE_DETACH, held.tid, 0, signal) != 0) return false;
    if (held.client != nullptr) held.client->released(disturbance);
    return true;
}

bool BriefStops::is_lost(Held& held) {
    if (has_ended(held.tid)) {
        if (held.tid != held.pid || !held.is_own_child) reap(held.tid);
        return true;
    }
    const int64_t now = monotonic_now();
    if (now < held.next_check) return false;
    held.next_check = now + std::max(kCheckIntervalNs, (now - held.since) / 4);
    if (held.tid == held.pid) collect_exec(held.tid);
    if (is_traced_here(held.pid, held.tid)) return false;
    // A thread that calls exec takes over the id of the first.
    if (held.tid == held.pid || std::ranges::count(held_, held.pid, &Held::tid) > 0 ||
        !is_traced_here(held.pid, held.pid))
        return true;
    if (held.client != nullptr) std::exchange(held.client, nullptr)->lost();
    const std::scoped_lock lock(mutex_);
    held.tid = held.pid;
    return false;
}

void BriefStops::serve() {
    const size_t before = held_.size();
    for (size_t index = 0; index < held_.size();) {
        Held& held = held_[index];
        if (!serve_if_stopped(held)) {
            if (!is_lost(held)) {
                index++;
                continue;
            }
            if (held.client != nullptr) held.client->lost();
        }
        HeldThreads::remove();
        const std::scoped_lock lock(mutex_);
        held_.erase(held_.begin() + static_cast<ptrdiff_t>(index));
    }
    if (held_.size() < before) forward_sigchld();
}

void BriefStops::serve_until(int64_t time) {
    const int64_t end = std::min(time, monotonic_now() + kLongestSleepNs);
    const sigset_t signals = only_sigchld();
    for (serve(); is_waiting();) {
        const int64_t now = monotonic_now();
        if (now >= end) return;
        // Another thread may take the signal just before this waits for it.
        const int64_t timeout = std::max(kLongestSpinNs * 5, now - held_.back().since);
        const timespec limit{.tv_nsec = std::min(end - now, timeout)};
        const bool took_signal = sigtimedwait(&signals, nullptr, &limit) > 0;
        const size_t before = held_.size();
        serve();
        if (took_signal && held_.size() == before) forward_sigchld();
    }
}

void BriefStops::finish() {
    auto will_stop = [](const Held& held) {
        const std::optional<TaskStat> stat = TaskFiles(held.pid, held.tid).stat();
        return !stat || stat->state != 'Z';
    };
    const int64_t end = monotonic_now() + kLongestFinishNs;
    for (serve(); std::ranges::any_of(held_, will_stop) && monotonic_now() < end;) serve_until(end);
}

// PTRACE_SEIZE waits for an exec in that process to end, and the exec for its other threads to be reaped.
void BriefStops::reap_while_seizing(const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex_);
    while (!never.wait_for(lock, stop, 50ms, [&] { return stop.stop_requested(); }))
        for (const Held& held : held_)
            if (held.tid != held.pid && has_ended(held.tid)) reap(held.tid);
}

// The signal relay waits for SIGCHLD to learn that the program has stopped or ended, and this thread may have
// taken or dropped one.
void BriefStops::forward_sigchld() const {
    siginfo_t info{};
    if (waitid(P_PID, first_pid_, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0 &&
        info.si_code != CLD_TRAPPED)
        syscall(SYS_rt_sigqueueinfo, gettid(), SIGCHLD, &info);  // any thread's id stands for the process
}

}  // namespace luge::recorder
