// Keeps Luge from stopping for job control while it holds a thread with ptrace, which would stay stopped too.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace luge::recorder {

class HeldThreads {
public:
    // Counts one more held thread, or returns false while Luge is about to stop.
    static bool try_add() {
        count_++;
        if (!is_barred_) return true;
        count_--;
        return false;
    }
    static void remove() { count_--; }

    // Waits until no thread is held, and makes try_add() fail for as long as it lives. The wait has a limit,
    // since a thread may be slow to reach its stop.
    class Bar {
    public:
        Bar() {
            constexpr int kLongestWaitMs = 200;
            is_barred_ = true;
            for (int waited = 0; count_ > 0 && waited < kLongestWaitMs; waited++)
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        Bar(const Bar&) = delete;
        Bar& operator=(const Bar&) = delete;
        ~Bar() { is_barred_ = false; }
    };

private:
    static inline std::atomic<int> count_ = 0;
    static inline std::atomic<bool> is_barred_ = false;
};

}  // namespace luge::recorder
