// How long threads were off the CPU within given windows of time. It holds only what touches those.
#pragma once

#include <map>
#include <vector>

#include "trace/trace.h"

namespace luge::analysis {

// Stretches of time, which may be added in any order and may overlap.
class Windows {
public:
    void add(trace::Nanos from, trace::Nanos to) { windows_.emplace_back(from, to); }
    // Call it before asking.
    void merge();
    bool touch(trace::Nanos from, trace::Nanos to) const;

private:
    std::vector<std::pair<trace::Nanos, trace::Nanos>> windows_;
};

struct OffCpuTime {
    trace::Nanos blocked_ns = 0;
    trace::Nanos preempted_ns = 0;

    trace::Nanos sum_ns() const { return blocked_ns + preempted_ns; }
};

class OffCpuTimes {
public:
    OffCpuTimes(const trace::Trace& trace, const std::map<trace::TrackId, Windows>& windows_of_threads);

    OffCpuTime within(trace::TrackId thread, trace::Nanos from, trace::Nanos to) const;

private:
    struct Absence {
        trace::Nanos from;
        trace::Nanos to;
        bool is_preempted;
        OffCpuTime before;  // the sum of the earlier ones
    };

    static OffCpuTime until(const std::vector<Absence>& absences, trace::Nanos time);

    std::map<trace::TrackId, std::vector<Absence>> by_thread_;
};

}  // namespace luge::analysis
