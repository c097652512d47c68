// Tells since when threads had been blocked when a stop woke them, so that their time limits can go on.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "recorder/ptrace/x86_64/stopped_thread.h"

namespace luge::recorder {

class Sleepers {
public:
    // Make it just before the stop, which overwrites the time at which each thread last ran.
    Sleepers(int pid, std::span<const int> threads);

    // For a thread that is stopped by now.
    EarlierWait wait_of(int tid) const;

private:
    struct Sleep {
        int64_t voluntary_switches;
        int64_t since;
        std::optional<Remainder::Control> control;
    };

    const int pid_;
    std::map<int, Sleep> sleeps_;
};

}  // namespace luge::recorder
