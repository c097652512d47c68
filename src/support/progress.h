// Shows how far long work has come, if standard error is a terminal. Short work shows nothing.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

namespace luge {

class Progress {
public:
    // An empty label shows nothing.
    Progress(std::string label, uint64_t total);
    ~Progress();

    // Safe from any thread.
    void add(uint64_t done);

private:
    using Clock = std::chrono::steady_clock;

    const std::string label_;
    const uint64_t total_;
    const bool wanted_;
    std::mutex mutex_;
    uint64_t done_ = 0;
    Clock::time_point next_update_;
    bool shown_ = false;
};

}  // namespace luge
