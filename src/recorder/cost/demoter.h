// Decides which hot, tiny functions to count from now on, and tells the programs.
//
// Every call is worth having, so they stay timed for as long as all of them together cost little.
#pragma once

#include <unordered_map>

#include "recorder/cost/choice_rates.h"
#include "recorder/cost/crowding.h"
#include "recorder/cost/hot_functions.h"
#include "recorder/cost/round_of_calls.h"
#include "recorder/kernel/off_cpu.h"

namespace luge::recorder {

class Demoter {
public:
    Demoter(FunctionTable& functions, const ChannelFile& channel, double timed_call_cost_ns,
            const ClockLine& clock);

    // `off_cpu` may be null.
    void act(const RoundOfCalls& round, const OffCpu* off_cpu);

private:
    // Of a hot, tiny function's probes.
    struct Expense {
        double recent_ns = 0;  // fading
        double total_ns = 0;
        trace::Nanos since = 0;  // when its latest run of calls began, at the earliest
    };

    std::vector<FunctionId> find_hot(const RoundOfCalls& round);
    void note_listed_call(const CallMeter::Call& call, const OffCpu* off_cpu);
    // `hot` has a function once for each of its batches. Returns whether any could be demoted.
    bool add_expenses(std::span<const FunctionId> hot, trace::Nanos now);
    void demote_costliest(const RoundOfCalls& round);

    FunctionTable& functions_;
    const ChannelFile& channel_;
    channel::Control& control_;
    double call_cost_ns_;
    std::unordered_map<FunctionId, Expense> expenses_;  // of those that are still timed
    double demoted_ns_ = 0;                             // the fading expenses of those that are not
    trace::Nanos faded_at_ = 0;
    trace::Nanos drained_until_ = 0;  // by the round before
    HotFunctions hot_functions_;
    Crowding crowding_;
    ChoiceRates choice_rates_;
};

}  // namespace luge::recorder
