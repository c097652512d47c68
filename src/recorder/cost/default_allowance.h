// Tells which hot, tiny functions cost too much to stay timed, when the user has set no budget.
//
// Every call is worth having, so they stay timed for as long as all of them together cost little.
#pragma once

#include <unordered_map>

#include "recorder/cost/round_of_calls.h"

namespace luge::recorder {

class DefaultAllowance {
public:
    explicit DefaultAllowance(FunctionTable& functions) : functions_(functions) {}

    // `hot` has a function once for each of its batches in this round. A timed call delays the program by
    // `call_cost_ns`.
    void enforce(const RoundOfCalls& round, std::span<const FunctionId> hot, double call_cost_ns,
                 const StopTiming& stop_timing);

private:
    // What the probes of one hot, tiny function have cost.
    struct Expense {
        double recent_ns = 0;  // fading
        double total_ns = 0;
        trace::Nanos since = 0;  // when its latest run of calls began, at the earliest
    };

    // Returns whether any of the functions could be demoted.
    bool add_expenses(std::span<const FunctionId> hot, double batch_ns, trace::Nanos now);
    void stop_costliest(const RoundOfCalls& round, double call_cost_ns, const StopTiming& stop_timing);

    FunctionTable& functions_;
    std::unordered_map<FunctionId, Expense> expenses_;  // of the functions that are still timed
    double demoted_ns_ = 0;                             // the fading expenses of those that are not
    double recently_demoted_ = 0;                       // their number, which fades too
    trace::Nanos faded_at_ = 0;
    trace::Nanos drained_until_ = 0;  // by the round before
};

}  // namespace luge::recorder
