#include "recorder/attach/stopped_threads.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <future>
#include <thread>

#include "recorder/attach/x86_64/thread_state.h"
#include "recorder/process_status.h"
#include "support/units.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The others stand still meanwhile. A thread may need a turn on a busy core.
constexpr auto kLongestWaitForStop = 50ms;
constexpr auto kLongestPause = 50ms;
constexpr int kAtSystemCall = SIGTRAP | 0x80;
constexpr int kInterrupted = SIGTRAP | PTRACE_EVENT_STOP << 8;

// Its handler must find the thread where it was.
bool has_pending_fault(int tid) {
    constexpr std::array kFaults = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    siginfo_t signal{};
    for (__ptrace_peeksiginfo_args next{.nr = 1}; ptrace(PTRACE_PEEKSIGINFO, tid, &next, &signal) == 1;
         next.off++)
        if (signal.si_code > 0 && std::ranges::count(kFaults, signal.si_signo) > 0) return true;
    return false;
}

}  // namespace

std::vector<int> threads_to_borrow(int pid, const std::set<int>& except) {
    std::vector<int> threads = live_threads(pid, except);
    if (std::erase(threads, pid) > 0) threads.push_back(pid);
    return threads;
}

void keep_trying(std::chrono::nanoseconds limit, const std::function<void()>& attempt) {
    const Deadline deadline = Clock::now() + limit;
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
                throw Error("gave up after {}, since {}", format_duration(limit.count()), obstacle.what());
        }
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
    std::vector<int> seized;
    for (int tid : threads) {
        // Without that option, a stop at a system call that Luge leaves behind would turn into a SIGTRAP.
        if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) == 0) {
            seized.push_back(tid);
        } else if (const int cause = errno; runs_programs_code(pid_, tid)) {
            throw Obstacle(
                "ptrace fails for thread {} ({}); end any debugger, and see that no seccomp profile forbids "
                "it",
                tid, errno_text(cause));
        }
    }
    for (int tid : seized) ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    const Deadline deadline = Clock::now() + kLongestWaitForStop;
    for (int tid : seized) {
        if (!await_stop(tid, PTRACE_CONT, deadline)) continue;
        threads_.insert(tid);
        resume_endless_wait(tid);
    }
}

// Until the last has stopped, one may start another.
void StoppedThreads::stop_all() {
    for (;;) {
        const std::vector<int> running = threads_to_borrow(pid_, threads_);
        if (running.empty()) return;
        stop(running);
    }
}

// Returns false if it has ended. A stop is only looked at, since collecting it would drop its signal.
bool StoppedThreads::await_stop(int tid, int resumption, Deadline deadline) {
    for (;;) {
        siginfo_t news{};
        if (waitid(P_PID, tid, &news, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return false;
        if (news.si_pid != 0 && news.si_code != CLD_TRAPPED) {
            waitid(P_PID, tid, &news, WEXITED | WNOHANG | __WALL);
            return false;
        }
        if (news.si_pid == 0) {
            if (Clock::now() < deadline)
                std::this_thread::sleep_for(10us);
            else if (runs_programs_code(pid_, tid))
                throw Obstacle(
                    "thread {} does not stop; it may be waiting for a disk or for the child of a vfork", tid);
            else
                return false;
        } else if (news.si_status == kInterrupted && has_pending_fault(tid)) {
            ptrace(PTRACE_CONT, tid, 0, 0);
        } else if (news.si_status == kInterrupted || news.si_status == kAtSystemCall) {
            return true;
        } else if (news.si_status >> 8 == PTRACE_EVENT_STOP) {
            throw Obstacle("it is stopped; continue it with `kill -CONT {}`", pid_);
        } else {
            // That stop has taken the place of the one that was asked for.
            if (resumption == PTRACE_CONT) ptrace(PTRACE_INTERRUPT, tid, 0, 0);
            ptrace(static_cast<__ptrace_request>(resumption), tid, 0, news.si_status);
        }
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
