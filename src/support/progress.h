// Shows how far long work has come, if standard error is a terminal. Short work shows nothing.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

namespace luge {

// Thrown out of work whose result nobody wants any more.
struct Abandoned {};

// Receives, instead of the terminal, the progress of the work that one thread starts. Another thread polls
// `fraction`, and keeps the work going by putting off `wanted_until`.
struct ProgressState {
    static inline thread_local ProgressState* of_this_thread = nullptr;

    std::atomic<double> fraction = 0;  // of the current step
    std::atomic<std::chrono::steady_clock::time_point> wanted_until =
        std::chrono::steady_clock::time_point::max();
};

class Progress {
public:
    // An empty label shows nothing.
    Progress(std::string label, uint64_t total);
    ~Progress();

    // Safe from any thread. Throws Abandoned once `wanted_until` has passed.
    void add(uint64_t done);

private:
    using Clock = std::chrono::steady_clock;

    const std::string label_;
    const uint64_t total_;
    ProgressState* const state_ = ProgressState::of_this_thread;
    const bool wanted_;
    std::mutex mutex_;
    uint64_t done_ = 0;
    Clock::time_point next_update_;
    bool shown_ = false;
};

}  // namespace luge
