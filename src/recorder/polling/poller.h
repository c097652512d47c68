// Takes stack samples without perf_event_open: of blocked threads through /proc, and of running ones with
// brief ptrace stops. It follows a process, its threads and its descendants. See docs/sampling.md.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <thread>

#include "recorder/polling/sample_queue.h"

namespace luge::recorder {

class Poller {
public:
    struct Options {
        bool interrupts = false;   // whether it stops running threads, or samples only blocked ones
        int64_t period_ns = 0;     // 0: it chooses the rate itself
        double most_slowdown = 1;  // for a rate that it chooses, as a share of a thread's time
    };

    // The share of a thread's time that the poller aims to take.
    static double slowdown_for(double most) { return std::min(most, 0.035); }

    // Idle until `start`.
    Poller(int pid, Options options)
        : pid_(pid),
          period_ns_(options.period_ns),
          slowdown_(slowdown_for(options.most_slowdown)),
          interrupts_(options.interrupts) {}
    Poller(const Poller&) = delete;
    Poller& operator=(const Poller&) = delete;
    ~Poller() { stop(); }

    // Call it once the program has been exec'ed, or Luge has attached.
    void start();
    // Lets go of every thread, and reports the time that is left.
    void stop();
    void start_interrupting() { interrupts_ = true; }
    // For a descendant whose parent may have ended before the poller could see it.
    void follow(int pid);

    // Appends the new samples, each thread's in order of time. One for time that cannot be attributed has
    // address 0.
    void take(std::vector<StackSample>& samples) { samples_.take(samples); }
    // Which process cannot be sampled and why, with the remedy. It is given only once.
    std::optional<std::string> take_refusal() { return samples_.take_refusal(); }

private:
    void run();
    bool sleep_until(int64_t time);

    const int pid_;
    const int64_t period_ns_;
    const double slowdown_;
    std::atomic<bool> interrupts_;
    SampleQueue samples_;

    std::mutex mutex_;
    std::condition_variable wake_;
    bool is_stopping_ = false;
    std::vector<int> to_follow_;

    int tid_ = 0;
    bool has_run_ = false;
    std::thread thread_;
};

}  // namespace luge::recorder
