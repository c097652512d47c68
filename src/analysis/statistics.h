// Where the time went, by name: a view of the profile.
#pragma once

#include "analysis/profile/profile.h"

namespace luge::analysis {

// In the totals, a recursive call counts once.
struct NameStatistics : CallSums {
    NameId name = 0;
    uint64_t timed_calls = 0;
    bool is_estimated = false;  // not all of its calls were timed
    bool has_estimated_calls = false;
    bool has_all_calls = true;  // or else its probes were taken out
    bool has_all_time = true;   // or else nothing tells the time of its counted calls
    uint64_t summed_ns = 0;     // every call's duration in full

    // On the real clock. A call that was chosen from many counts that many times.
    Distribution durations;
    double probe_ns = 0;    // what its own probes add to each
    double luge_share = 0;  // of the rest of its time on the CPU

    // False if the function was only ever counted.
    bool has_times() const { return timed_calls > 0 || total_ns > 0 || calls == 0; }

    // What a call that was measured to take that long would have taken untraced.
    double untraced(double duration_ns) const;
    // Samples know a tiny function's time better than probes do, which take longer than it.
    bool mean_is_sampled = false;
    // The figures below leave out Luge's time, and need at least one timed call.
    double mean_ns() const;
    double deviation_ns() const { return durations.deviation() * (1 - luge_share); }
    uint64_t percentile_ns(double percent) const;
    uint64_t min_ns() const { return percentile_ns(0); }
    uint64_t max_ns() const { return percentile_ns(100); }
};

struct Statistics {
    std::vector<NameStatistics> rows;  // by name id
    CallSums whole;                    // see Profile::whole()
};

Statistics statistics_of(const Profile& profile, const trace::Trace& trace);
inline Statistics compute_statistics(const Selection& selection) {
    return statistics_of(build_profile(selection), selection.trace());
}

// Whether idle waits add up to a thread that does nothing else, in each process, and other threads live
// meanwhile. A program with one thread is slow because it sleeps, so there this is false.
bool has_idle_threads(const Selection& selection, const Statistics& statistics);

// Takes the idle time out of the rows and the whole. Returns how much each name had, by falling time.
std::vector<std::pair<NameId, uint64_t>> take_idle_time(Statistics& statistics);

}  // namespace luge::analysis
