// Stops threads of another process with ptrace, and lets them go.
//
// Nothing here sends a signal or keeps one back, so if Luge dies the threads simply run on.
#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <span>
#include <vector>

#include "support/error.h"

namespace luge::recorder {

using Deadline = std::chrono::steady_clock::time_point;

// Something is in the way that may pass. Its text follows "since".
class Obstacle : public Error {
public:
    using Error::Error;
};

struct RetryPolicy {
    std::chrono::nanoseconds limit;
    std::function<void()> meanwhile;  // between attempts
};

// Repeats the attempt until it throws no Obstacle. When the time is up, the last one becomes an Error.
// Each attempt has a thread of its own, since only its end lets go of threads that have not stopped yet.
void keep_trying(const RetryPolicy& retry, const std::function<void()>& attempt);

// The living threads, with the main thread last, since signals for the process go to that one if they can.
std::vector<int> threads_to_borrow(int pid, const std::set<int>& except = {});

class StoppedThreads {
public:
    explicit StoppedThreads(int pid) : pid_(pid) {}
    StoppedThreads(const StoppedThreads&) = delete;
    StoppedThreads& operator=(const StoppedThreads&) = delete;
    ~StoppedThreads();

    // These throw an Obstacle. They skip threads that have ended, and repair the system calls of the
    // others, so that each can be let go at any time.
    void stop(std::span<const int> threads);
    void stop_all();
    // Lets a stopped thread run to its next entry to or exit from a system call.
    void run_to_system_call(int tid, Deadline deadline);
    // Lets a thread run from such a stop to where the kernel would deliver a signal.
    void run_to_interruption(int tid);
    void let_go(int tid);
    void let_go_all_but(int tid);

    const std::set<int>& threads() const { return threads_; }

private:
    enum class Progress { kRunning, kStopped, kInGroupStop, kEnded };

    static Progress check_stop(int tid, int resumption);
    bool await_stop(int tid, int resumption, Deadline deadline) const;

    const int pid_;
    std::set<int> threads_;
};

}  // namespace luge::recorder
