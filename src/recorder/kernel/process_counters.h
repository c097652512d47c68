// The memory, CPU time, page faults and I/O of each process over time, read from /proc.
#pragma once

#include <map>

#include "recorder/kernel/side_track.h"
#include "recorder/processes/process_table.h"

namespace luge::recorder {

class ProcessCounters {
public:
    ProcessCounters(DrainContext& context, const ProcessTable& processes)
        : context_(context), processes_(processes) {}

    void read_if_due(trace::Nanos now);
    void read(const trace::Process& process, trace::Nanos now);
    void flush();

private:
    static constexpr size_t kCounters = 5;
    using Values = std::array<std::optional<double>, kCounters>;
    struct Known {
        std::optional<SideTrack> track;
        Values values;
        trace::Nanos seen = 0;
    };

    static Values values_of(int pid);

    DrainContext& context_;
    const ProcessTable& processes_;
    std::map<trace::ProcessId, Known> known_;
    trace::Nanos next_reading_ = 0;
};

}  // namespace luge::recorder
