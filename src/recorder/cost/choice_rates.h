// Decides how often the threads choose a call of each demoted function to be timed.
//
// As a rule that is some tens or hundreds of times a second. A function that has turned slow has all its
// calls chosen, and so has one that was seen slow once, if that is affordable.
#pragma once

#include <unordered_map>

#include "recorder/cost/overdue_choices.h"

namespace luge::recorder {

class ChoiceRates {
public:
    ChoiceRates(channel::Control& control, double timed_call_cost_ns, const ClockLine& clock);

    // For the function that has just got the next counter. It has had about that many calls of late.
    void add(FunctionId function, double recent_calls);
    // For each chosen call.
    void note_call(uint32_t counter, trace::Nanos duration);
    // For a long call of a function that is usually tiny, before or after its demotion.
    void note_long_call(FunctionId function, trace::Nanos end) { long_call_ends_[function] = end; }
    // Quick unless it is time for another poll of the counters. `crowding` is Crowding::factor().
    void adjust(Threads threads, double crowding, trace::Nanos now);

private:
    struct Function {
        double recent_calls = 0;  // fading
        double threads = 1;       // that have called it of late
        double mean_ns = 0;       // of its latest chosen calls
        bool is_slow = false;
    };

    // In chosen calls a second, by counter.
    std::vector<double> usual_rates() const;
    void favour_erratic(std::span<double> rates, double crowding, trace::Nanos now);
    void publish(uint32_t counter, double interval_ns);

    channel::Control& control_;
    const double call_cost_ns_;
    const double tiny_ns_;
    const double coarse_tick_ns_;
    std::vector<Function> functions_;  // by counter, like the intervals
    std::vector<double> intervals_ns_;
    std::unordered_map<FunctionId, size_t> counters_;
    std::unordered_map<FunctionId, trace::Nanos> long_call_ends_;
    OverdueChoices overdue_;
    trace::Nanos last_poll_ = 0;
    trace::Nanos next_poll_ = 0;
};

}  // namespace luge::recorder
