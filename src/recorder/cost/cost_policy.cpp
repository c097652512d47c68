#include "recorder/cost/cost_policy.h"

#include <algorithm>

namespace luge::recorder {

using trace::Nanos;

CostPolicy::CostPolicy(CostGoal goal, Collector& collector, double timed_call_cost_ns, const ClockLine& clock)
    : functions_(collector.context().functions),
      channel_(collector.context().channel),
      call_cost_ns_(timed_call_cost_ns),
      hot_functions_(timed_call_cost_ns),
      choice_rates_(channel_.control(), timed_call_cost_ns, clock) {
    if (goal.budget)
        budget_.emplace(*goal.budget, collector, timed_call_cost_ns);
    else if (goal.demotes)
        default_allowance_.emplace(functions_);
}

void CostPolicy::start(Nanos now) {
    if (budget_) budget_->start(now);
}

std::optional<BudgetSummary> CostPolicy::finish(Nanos now) {
    return budget_ ? std::optional(budget_->finish(now)) : std::nullopt;
}

void CostPolicy::review(const RoundOfCalls& round, const OffCpu* off_cpu, double sampling_ns) {
    const size_t untimed_before = functions_.counted_names().size();
    if (budget_) remove_as_needed(round, sampling_ns);
    if (default_allowance_) demote_as_needed(round, off_cpu);
    if (functions_.counted_names().size() == untimed_before) return;
    for (TracedThread* thread : round.threads) thread->track.drop_newly_demoted_calls();
}

void CostPolicy::remove_as_needed(const RoundOfCalls& round, double sampling_ns) {
    channel::Control& control = channel_.control();
    const uint32_t before = control.removed_count.load();
    uint32_t count = before;
    budget_->enforce(round, sampling_ns, [&](FunctionId function, double /*recent_calls*/) {
        if (count == channel::kMaxRemoved) return false;
        functions_.remove(function, round.now);
        control.removed[count++] = function;
        return true;
    });
    if (count == before) return;
    std::sort(control.removed + before, control.removed + count);  // neighbours share pages
    control.removed_count.store(count, std::memory_order_release);
}

void CostPolicy::demote_as_needed(const RoundOfCalls& round, const OffCpu* off_cpu) {
    const std::vector<FunctionId> hot = find_hot(round);
    for (const CallMeter& meter : round.meters)
        for (const CallMeter::Call& call : meter.listed_calls())
            if (!round.always_timed.contains(call.name)) note_listed_call(call, off_cpu);
    if (off_cpu != nullptr) crowding_.update(round.threads, *off_cpu, round.now);

    channel::Control& control = channel_.control();
    const size_t before = functions_.counted_names().size();
    default_allowance_->enforce(
        round, hot, call_cost_ns_ * crowding_.factor(), [&](FunctionId function, double recent_calls) {
            const size_t counter = functions_.counted_names().size();
            if (counter == channel::kMaxDemoted || !channel_.make_room_for_counters(counter + 1))
                return false;
            functions_.demote(function);
            control.demoted[counter] = function;
            choice_rates_.add(function, recent_calls);
            // Its timed calls are chosen ones from now on, and each tells how long its calls are.
            for (CallMeter& meter : round.meters) meter.set_threshold(functions_.counted_name(function), 0);
            return true;
        });
    if (const size_t count = functions_.counted_names().size(); count != before)
        control.demoted_count.store(count, std::memory_order_release);
    choice_rates_.adjust(round.threads, crowding_.factor(), round.now);
}

std::vector<FunctionId> CostPolicy::find_hot(const RoundOfCalls& round) {
    std::vector<FunctionId> hot;
    for (const CallMeter& meter : round.meters) {
        for (const CallMeter::Batch& batch : meter.batches()) {
            if (!functions_.is_demoted(batch.function) && !round.always_timed.contains(batch.name) &&
                hot_functions_.judge(batch))
                hot.push_back(batch.function);
        }
    }
    return hot;
}

// The rate at which a function's calls are chosen follows their lengths, and rises if one was long of itself.
void CostPolicy::note_listed_call(const CallMeter::Call& call, const OffCpu* off_cpu) {
    if (!call.function || call.has_waited_for_luge) return;
    const bool is_chosen = functions_.is_demoted(*call.function);
    if (is_chosen) choice_rates_.note_call(functions_.counter_of(*call.function), call.duration);
    if (call.duration < CallMeter::kLongCallNs || functions_.planned(*call.function).is_straight ||
        !(is_chosen || hot_functions_.is_usually_tiny(call)))
        return;
    const Nanos preempted_ns =
        off_cpu != nullptr ? off_cpu->preempted_within(call.track, call.end - call.duration, call.end) : 0;
    if (call.duration - preempted_ns >= CallMeter::kLongCallNs)
        choice_rates_.note_long_call(*call.function, call.end);
}

}  // namespace luge::recorder
