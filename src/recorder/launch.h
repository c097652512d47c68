// Starts the traced program, and stands in for it: signals sent to Luge are passed on, and Luge ends as it
// did.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "recorder/signal_relay.h"

namespace luge::recorder {

// The preloaded library, which lies at a fixed place relative to the luge program. Throws an Error.
std::filesystem::path find_runtime();

class Launch {
public:
    // Make it before any thread or file.
    Launch();
    Launch(const Launch&) = delete;
    Launch& operator=(const Launch&) = delete;
    ~Launch() = default;

    struct Target {
        std::filesystem::path program;
        std::vector<std::string> command;
        std::filesystem::path runtime;
        std::filesystem::path channel;
    };

    // Returns the pid. Calls `on_end` from another thread when it has ended. Throws CannotRun or an Error.
    int start(const Target& target, std::function<void()> on_end);
    std::optional<int> wait_status() const;
    // Returns once `on_end` has, and stops relaying signals.
    void wait();

private:
    std::optional<SignalRelay> relay_;
    std::atomic<int> wait_status_ = -1;
    std::jthread watcher_;
};

// Returns the exit code for that status, or dies of its signal.
int end_like(int wait_status);

}  // namespace luge::recorder
