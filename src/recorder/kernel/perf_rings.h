// What the kernel reports of a process and of all that it starts, through perf_event_open. That needs no
// root, and puts nothing into the program.
#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <string>
#include <vector>

#include "support/file.h"

namespace luge::recorder {

struct PerfWishes {
    bool switches = false;
    int64_t sample_period_ns = 0;  // of a thread's time on the CPU, or 0 for no samples
    bool is_running = false;       // so each thread that it has needs events of its own
};

struct PerfRecord {
    uint32_t type;  // PERF_RECORD_*
    uint16_t flags;
    int pid;
    int tid;
    int64_t monotonic_ns;
    std::string body;  // what the type has besides
};

// The registers of a sample, in the kernel's order, followed by the size of its stack and the stack itself.
inline constexpr size_t kSampledRegisters = 17;

class PerfRings {
public:
    // Samples begin with the process's next exec, unless it is running. Throws an Error that names the cause
    // and the remedy.
    PerfRings(int pid, PerfWishes wishes);

    // Appends the records that have arrived. Those of one core are in order of time.
    void read(std::vector<PerfRecord>& records);

private:
    struct Ring {
        File event;
        long core;
        Mapping memory;
    };

    bool map_all(size_t bytes);

    std::vector<Ring> rings_;
    std::vector<File> further_events_;  // they write to the same rings
    std::string bytes_;
};

}  // namespace luge::recorder
