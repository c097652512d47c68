// How long threads were off the CPU in given time ranges. Only the intervals that touch those are kept.
#pragma once

#include <map>
#include <vector>

#include "trace/trace.h"

namespace luge::analysis {

// A set of time ranges, which may be added in any order and may overlap.
class TimeRanges {
public:
    void add(trace::Nanos from, trace::Nanos to) { ranges_.emplace_back(from, to); }
    // Sorts and joins the ranges. Call it before touch().
    void merge();
    bool touch(trace::Nanos from, trace::Nanos to) const;

private:
    std::vector<std::pair<trace::Nanos, trace::Nanos>> ranges_;
};

struct OffCpuTime {
    trace::Nanos blocked_ns = 0;
    trace::Nanos preempted_ns = 0;

    trace::Nanos sum_ns() const { return blocked_ns + preempted_ns; }
};

class OffCpuTimes {
public:
    OffCpuTimes(const trace::Trace& trace, const std::map<trace::TrackId, TimeRanges>& ranges_of_threads);

    OffCpuTime within(trace::TrackId thread, trace::Nanos from, trace::Nanos to) const;

private:
    struct Interval {
        trace::Nanos from;
        trace::Nanos to;
        bool is_preempted;
        OffCpuTime before;  // the sum of the thread's earlier intervals
    };

    static OffCpuTime until(const std::vector<Interval>& intervals, trace::Nanos time);

    std::map<trace::TrackId, std::vector<Interval>> by_thread_;
};

}  // namespace luge::analysis
