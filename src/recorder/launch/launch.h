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

#include "recorder/launch/signal_relay.h"
#include "support/file.h"

namespace luge::recorder {

// The folder of Luge's libraries, which has a fixed path relative to the luge program.
std::filesystem::path library_folder();
// The preloaded library. Throws an Error.
std::filesystem::path find_runtime();
// Raises this process's limit on open files as far as it may.
void allow_many_files();

class Launch {
public:
    // Make it before any thread or file.
    Launch();
    Launch(const Launch&) = delete;
    Launch& operator=(const Launch&) = delete;
    ~Launch();

    struct Target {
        std::filesystem::path program;
        std::vector<std::string> command;
        std::filesystem::path runtime;  // or empty
    };

    // Makes the program's process, and returns its pid, which the trace's path may need. Unless start()
    // follows, the process ends without having run anything. Calls `on_end` from another thread when it has
    // ended. Throws an Error.
    int prepare(Target target, std::function<void()> on_end);
    // After prepare().
    channel::GroupAlias group_alias() const { return relay_->group_alias(); }
    // Throws CannotRun.
    void start(const std::filesystem::path& channel);
    std::optional<int> wait_status() const;
    // Returns once `on_end` has, and stops relaying signals.
    void wait();
    // Must come before wait() if Luge is to stay in the foreground.
    void take_terminal_back() const { relay_->take_terminal_back(); }

private:
    void start_relay(std::function<void()> on_end);

    std::optional<SignalRelay> relay_;
    Target target_;
    int pid_ = 0;
    File to_child_;
    std::atomic<int> wait_status_ = -1;
    std::jthread relay_thread_;
};

// Returns the exit code for that status, or dies of its signal.
int end_like(int wait_status);

}  // namespace luge::recorder
