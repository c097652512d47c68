// Decides which hot, tiny functions to count from now on, and tells the programs.
//
// Every call is worth having, so they stay timed for as long as all of them together cost little.
#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "recorder/cost/choice_rates.h"
#include "recorder/cost/crowding.h"
#include "recorder/drain/thread_drain.h"
#include "recorder/kernel/off_cpu.h"

namespace luge::recorder {

// The names of the calls that have been open for long.
std::unordered_set<trace::NameId> long_open_calls(std::span<const std::unique_ptr<ThreadDrain>> threads);

class Demoter {
public:
    Demoter(FunctionTable& functions, const ChannelFile& channel, double timed_call_cost_ns,
            const ClockLine& clock);

    // No ring may be being read. `off_cpu` may be null.
    void act(std::span<Heat> heats, std::span<const std::unique_ptr<ThreadDrain>> threads,
             const OffCpu* off_cpu, trace::Nanos now);

private:
    // Of a hot, tiny function's probes.
    struct Expense {
        double recent_ns = 0;  // fading
        double total_ns = 0;
        trace::Nanos since = 0;  // when its latest run of calls began, at the earliest
    };

    void note_long_calls(std::span<const WatchedCall> calls, const OffCpu* off_cpu);
    // Returns whether there was any function that could be demoted.
    bool add_expenses(std::span<const Heat> heats, trace::Nanos now);
    void demote_costliest(std::span<Heat> heats, std::span<const std::unique_ptr<ThreadDrain>> threads,
                          trace::Nanos now);

    FunctionTable& functions_;
    const ChannelFile& channel_;
    channel::Control& control_;
    double call_cost_ns_;
    std::unordered_map<FunctionId, Expense> expenses_;  // of those that are still timed
    double demoted_ns_ = 0;                             // the fading expenses of those that are not
    trace::Nanos faded_at_ = 0;
    trace::Nanos drained_until_ = 0;  // by the round before
    Crowding crowding_;
    ChoiceRates choice_rates_;
};

}  // namespace luge::recorder
