// One run's profile, with the names that all runs of a comparison share, and the work that each stands for.
//
// Work is time on the CPU, and the waits that hold something up. Idle time and waiting for a CPU are none.
#pragma once

#include "analysis/statistics.h"

namespace luge::analysis {

struct Work {
    double running_ns = 0;
    double blocked_ns = 0;

    double sum() const { return running_ns + blocked_ns; }
};

struct NameProfile {
    CallSums sums;  // as `luge stats` has them
    Work work;      // its own, and that of the callees that a filter hides
    double work_variance = 0;
    // How much of it may have been the doing of Luge's probes or of other programs.
    double doubtful_ns = 0;
    bool has_calls = true;        // or else only samples know it, or its probes were taken out
    bool has_exact_calls = true;  // it has calls, and they are no estimate for a part of the trace
    bool is_estimated = false;
    const NameStatistics* timed = nullptr;  // that has its durations; of several, the one called most often
};

class RunProfile {
public:
    // `shared_ids` gives each of the trace's names its id here, which is below `names`.
    RunProfile(const Selection& selection, std::span<const NameId> shared_ids, size_t names);
    RunProfile(const RunProfile&) = delete;
    RunProfile& operator=(const RunProfile&) = delete;

    const trace::Trace& trace() const { return trace_; }
    std::span<const NameId> shared_ids() const { return shared_ids_; }
    const CallTree& tree() const { return tree_; }
    const Work& work_of_path(NodeId id) const { return by_path_[id]; }
    const NameProfile& of_name(NameId name) const { return by_name_[name]; }
    bool has_samples() const { return has_samples_; }
    double sample_period_ns() const { return sample_period_ns_; }
    // Of the time that its threads could have run, the share that they waited for a CPU.
    double load() const;
    // How unsure it is which part of this time was on the CPU, and which was waiting for one.
    double split_variance(const TimeSplit& split) const;
    double whole_variance() const {
        return statistics_.whole.total_variance + split_variance(statistics_.whole.total);
    }

private:
    void add_rows();
    void add_totals();
    void add_work();

    const trace::Trace& trace_;
    std::vector<NameId> shared_ids_;
    Statistics statistics_;
    CallTree tree_;
    std::vector<Work> by_path_;
    std::vector<NameProfile> by_name_;
    double sample_period_ns_ = 0;
    bool has_samples_;
    bool has_switches_;
};

}  // namespace luge::analysis
