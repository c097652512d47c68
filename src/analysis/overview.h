// The processes and threads of a trace, with their numbers of calls.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/selection.h"

namespace luge::analysis {

struct Overview {
    struct Thread {
        const trace::TrackInfo* track = nullptr;
        uint64_t timed_calls = 0;
        uint64_t counted_calls = 0;
    };
    struct Process {
        const trace::ProcessInfo* process = nullptr;
        std::vector<Thread> threads;
        uint64_t calls = 0;
        std::map<std::string, uint64_t> queue_calls;  // by the names of its devices' queues
    };

    std::vector<Process> processes;  // in order of starting
    uint64_t timed_calls = 0;
    uint64_t counted_calls = 0;
    uint64_t bytes = 0;
};

// Also verifies every block's checksum, so that the trace knows all its damage afterwards.
Overview survey(const Selection& selection);

}  // namespace luge::analysis
