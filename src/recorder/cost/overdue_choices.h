// Polls the threads' counters, and restarts the countdowns that would take too long.
//
// A countdown suits the rate at which a function was called when it was drawn. If the function turns slow, it
// could last for minutes, and the thread would never notice. After a restart the next few calls are chosen,
// each for itself alone, so the choice stays fair.
#pragma once

#include <unordered_map>

#include "recorder/drain/traced_thread.h"

namespace luge::recorder {

class OverdueChoices {
public:
    // What has happened since the last poll. The vectors go by counter.
    struct Poll {
        std::vector<uint64_t> calls;
        std::vector<uint32_t> threads;  // that made them
        size_t counters = 0;            // how many were read
    };

    // `intervals_ns` has, for each counter, the time that should pass between a thread's chosen calls.
    Poll poll(Threads threads, std::span<const double> intervals_ns, trace::Nanos elapsed);

private:
    std::unordered_map<trace::TrackId, std::vector<uint64_t>> seen_calls_;
};

}  // namespace luge::recorder
