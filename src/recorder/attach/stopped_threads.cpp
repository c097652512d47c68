#include "recorder/attach/stopped_threads.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <future>
#include <thread>

#include "recorder/attach/sleepers.h"
#include "recorder/base/live_process.h"
#include "recorder/base/process_status.h"
#include "support/units.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A thread may need a time slice on a busy core before it stops, but the others stay stopped meanwhile.
constexpr auto kLongestWaitForStop = 50ms;
constexpr auto kLongestWaitForRepair = 3s;
constexpr auto kLongestPause = 50ms;
constexpr int kAtSystemCall = SIGTRAP | 0x80;
constexpr int kInterrupted = SIGTRAP | PTRACE_EVENT_STOP << 8;

// A pending fault is delivered first, since its handler must find the thread where it faulted.
bool has_pending_fault(int tid) {
    constexpr std::array kFaults = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    siginfo_t signal{};
    for (__ptrace_peeksiginfo_args next{.nr = 1}; ptrace(PTRACE_PEEKSIGINFO, tid, &next, &signal) == 1;
         next.off++)
        if (signal.si_code > 0 && std::ranges::count(kFaults, signal.si_signo) > 0) return true;
    return false;
}

Obstacle does_not_stop(int tid) {
    return Obstacle("thread {} does not stop; it may be waiting for a disk or for the child of a vfork", tid);
}

Obstacle in_group_stop(int pid) { return Obstacle("it is stopped; continue it with `kill -CONT {}`", pid); }

}  // namespace

std::vector<int> threads_to_borrow(int pid, const std::set<int>& except) {
    std::vector<int> threads = live_threads(pid, except);
    if (std::erase(threads, pid) > 0) threads.push_back(pid);
    return threads;
}

void keep_trying(const RetryPolicy& retry, const std::function<void()>& attempt) {
    const Deadline deadline = Clock::now() + retry.limit;
    for (std::chrono::nanoseconds pause = 500us;;
         pause = std::min<std::chrono::nanoseconds>(pause * 5 / 4, kLongestPause)) {
        try {
            return std::async(std::launch::async,
                              [&] {
                                  prctl(PR_SET_TIMERSLACK, 1);
                                  attempt();
                              })
                .get();
        } catch (const Obstacle& obstacle) {
            if (Clock::now() >= deadline)
                throw Error("gave up after {}, since {}", format_duration(retry.limit.count()),
                            obstacle.what());
        }
        if (retry.meanwhile) retry.meanwhile();
        std::this_thread::sleep_for(pause);
    }
}

StoppedThreads::~StoppedThreads() {
    for (int tid : threads_) ptrace(PTRACE_DETACH, tid, 0, 0);
}

void StoppedThreads::let_go(int tid) {
    ptrace(PTRACE_DETACH, tid, 0, 0);
    threads_.erase(tid);
}

void StoppedThreads::let_go_all_but(int tid) {
    for (int other : std::exchange(threads_, {tid}))
        if (other != tid) ptrace(PTRACE_DETACH, other, 0, 0);
}

void StoppedThreads::stop(std::span<const int> threads) {
    const Sleepers sleepers(pid_, threads);
    std::vector<int> seized;
    std::optional<Obstacle> obstacle;
    for (int tid : threads) {
        // Without that option, a stop at a system call that Luge leaves behind would turn into a SIGTRAP.
        if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) == 0) {
            seized.push_back(tid);
        } else if (const int cause = errno; runs_programs_code(pid_, tid)) {
            obstacle = Obstacle(
                "ptrace fails for thread {} ({}); end any debugger, and see that no seccomp profile forbids "
                "it",
                tid, errno_text(cause));
            break;
        }
    }
    for (int tid : seized) ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    // Even after a failure each must stop, since only then can its system call be repaired.
    const Deadline start = Clock::now();
    while (!seized.empty() && Clock::now() < start + kLongestWaitForRepair) {
        std::erase_if(seized, [&](int tid) {
            const Progress progress = check_stop(tid, PTRACE_CONT);
            if (progress == Progress::kInGroupStop) obstacle = in_group_stop(pid_);
            if (progress != Progress::kStopped) return progress != Progress::kRunning;
            threads_.insert(tid);
            if (const StoppedThread thread(pid_, tid, 0); thread) thread.repair(sleepers.wait_of(tid));
            return true;
        });
        const bool is_late = !seized.empty() && Clock::now() > start + kLongestWaitForStop;
        if (is_late) std::erase_if(seized, [&](int tid) { return !runs_programs_code(pid_, tid); });
        if (is_late && !seized.empty() && !obstacle) obstacle = does_not_stop(seized.front());
        while (obstacle && !threads_.empty()) let_go(*threads_.begin());
        if (!seized.empty()) std::this_thread::sleep_for(is_late ? 500us : 10us);
    }
    if (!seized.empty()) throw does_not_stop(seized.front());
    if (obstacle) throw Obstacle(*obstacle);
}

// A thread that still runs may start another, so this repeats until none is left.
void StoppedThreads::stop_all() {
    for (;;) {
        const std::vector<int> running = threads_to_borrow(pid_, threads_);
        if (running.empty()) return;
        stop(running);
    }
}

// A stop is only peeked at, since collecting it would drop its signal.
StoppedThreads::Progress StoppedThreads::check_stop(int tid, int resumption) {
    siginfo_t info{};
    if (waitid(P_PID, tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        return Progress::kEnded;
    if (info.si_pid == 0) return Progress::kRunning;
    if (info.si_code != CLD_TRAPPED) {
        waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL);
        return Progress::kEnded;
    }
    if (info.si_status == kInterrupted && has_pending_fault(tid)) {
        ptrace(PTRACE_CONT, tid, 0, 0);
    } else if (info.si_status == kInterrupted || info.si_status == kAtSystemCall) {
        return Progress::kStopped;
    } else if (info.si_status >> 8 == PTRACE_EVENT_STOP) {
        return Progress::kInGroupStop;
    } else {
        // A signal-delivery stop has replaced the stop that was asked for.
        if (resumption == PTRACE_CONT) ptrace(PTRACE_INTERRUPT, tid, 0, 0);
        ptrace(static_cast<__ptrace_request>(resumption), tid, 0, info.si_status);
    }
    return Progress::kRunning;
}

// Returns false if the thread has ended.
bool StoppedThreads::await_stop(int tid, int resumption, Deadline deadline) const {
    for (;; std::this_thread::sleep_for(10us)) {
        const Progress progress = check_stop(tid, resumption);
        if (progress == Progress::kInGroupStop) throw in_group_stop(pid_);
        if (progress != Progress::kRunning) return progress == Progress::kStopped;
        if (Clock::now() < deadline) continue;
        if (!runs_programs_code(pid_, tid)) return false;
        throw does_not_stop(tid);
    }
}

void StoppedThreads::run_to_system_call(int tid, Deadline deadline) {
    ptrace(PTRACE_SYSCALL, tid, 0, 0);
    if (!await_stop(tid, PTRACE_SYSCALL, deadline)) throw Obstacle("thread {} has ended", tid);
}

void StoppedThreads::run_to_interruption(int tid) {
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    ptrace(PTRACE_CONT, tid, 0, 0);
    if (!await_stop(tid, PTRACE_CONT, Clock::now() + 1s)) throw Obstacle("thread {} has ended", tid);
}

}  // namespace luge::recorder
