// Tells which functions must lose their probes, to hold the slowdown to the share that `--overhead` allows.
#pragma once

#include <unordered_map>

#include "recorder/cost/round_of_calls.h"
#include "recorder/drain/collector.h"

namespace luge::recorder {

class Budget {
public:
    // The share is of the untraced time: 0.05 allows a run to take 1.05 times as long.
    Budget(double share, Collector& collector, double timed_call_cost_ns);

    // What came before does not count.
    void start(trace::Nanos now) { start_ = last_check_ = now; }
    // Samples have delayed the run by `sampling_ns` so far.
    void enforce(const RoundOfCalls& round, double sampling_ns, const StopTiming& stop_timing);
    BudgetSummary finish(trace::Nanos now);

private:
    struct Usage {
        FunctionId function;
        trace::NameId name;
        double recent_calls = 0;  // fading
        uint64_t calls = 0;
        trace::Nanos total = 0;
    };

    // Returns over how many threads the latest cost was spread.
    double account(trace::Nanos now);
    void note_usage(const RoundOfCalls& round, double fading);
    void cut_down_to(double share, const RoundOfCalls& round, const StopTiming& stop_timing);

    const double share_;  // of the traced time
    const double call_cost_ns_;
    Collector& collector_;
    trace::Nanos start_ = 0;
    trace::Nanos last_check_ = 0;
    double cost_of_all_ns_ = 0;
    std::unordered_map<trace::TrackId, double> cost_by_thread_ns_;
    double sampling_ns_ = 0;
    double spent_ns_ = 0;
    double debt_ns_ = 0;
    size_t known_functions_ = 0;
    std::unordered_map<trace::NameId, std::vector<CallMeter::Sums>> batches_;  // since the last check
    std::vector<Usage> usage_;  // of the functions that still have probes
};

}  // namespace luge::recorder
