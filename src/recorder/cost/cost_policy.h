// The one policy for what probes may cost. After each round it takes the timing away from the costliest
// functions until the rest fit an allowance, and tells the programs.
//
// By default those functions are demoted: their calls are counted, and a random choice of them is timed.
// Under
// `--overhead` they lose their probes instead. A counted call leaves no record, so its thread might never
// come to the slow path, where code is changed; and what a timed call costs is known much better.
#pragma once

#include "recorder/cost/budget.h"
#include "recorder/cost/choice_rates.h"
#include "recorder/cost/crowding.h"
#include "recorder/cost/default_allowance.h"
#include "recorder/cost/hot_functions.h"

namespace luge::recorder {

struct CostGoal {
    bool demotes = true;
    std::optional<double> budget;  // see Budget; nothing is demoted then
};

class CostPolicy {
public:
    CostPolicy(CostGoal goal, Collector& collector, double timed_call_cost_ns, const ClockLine& clock);

    // False if every call is to be timed, whatever it costs.
    bool needs_meters() const { return budget_ || default_allowance_; }
    // What came before does not count against a budget.
    void start(trace::Nanos now);
    // `off_cpu` may be null. Samples have delayed the run by `sampling_ns` so far.
    void review(const RoundOfCalls& round, const OffCpu* off_cpu, double sampling_ns);
    std::optional<BudgetSummary> finish(trace::Nanos now);

private:
    void demote_as_needed(const RoundOfCalls& round, const OffCpu* off_cpu);
    void remove_as_needed(const RoundOfCalls& round, double sampling_ns);
    std::vector<FunctionId> find_hot(const RoundOfCalls& round);
    void note_listed_call(const CallMeter::Call& call, const OffCpu* off_cpu);

    FunctionTable& functions_;
    const ChannelFile& channel_;
    const double call_cost_ns_;
    std::optional<Budget> budget_;
    std::optional<DefaultAllowance> default_allowance_;
    HotFunctions hot_functions_;
    Crowding crowding_;
    ChoiceRates choice_rates_;
};

}  // namespace luge::recorder
