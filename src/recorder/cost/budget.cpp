#include "recorder/cost/budget.h"

#include <algorithm>
#include <cmath>

#include "support/parallel.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

constexpr Nanos kIntervalNs = 2'000'000;
constexpr Nanos kIntervalForEachFunctionNs = 500;
constexpr double kMemoryNs = 100e6;       // of the rates of calls
constexpr double kMostSavingsNs = 200e6;  // of the run, whose budget a burst may use
constexpr double kRepaymentNs = 1e9;      // over which what was overspent is made up for
constexpr double kHeadroom = 0.8;  // of the budget that a cut aims at, so that the next is not due at once
// Among a real program's code, a probe also misses the caches and branch predictors that its calibration
// hits.
constexpr double kColdFactor = 2;
// Taking probes out costs about as much as this many calls.
constexpr uint64_t kLeastCalls = 300;
// A function whose probes take less than this part of the budget of its own calls is never the trouble.
constexpr double kNegligible = 0.1;
constexpr double kNotWorthIt = 0.0005;  // of the budget, for one function
// A function that is in a long call explains the run, and stays unless it alone takes this part of the
// budget.
constexpr double kBearable = 0.25;

}  // namespace

Budget::Budget(double share, Collector& collector, double timed_call_cost_ns)
    : share_(share / (1 + share)), call_cost_ns_(timed_call_cost_ns * kColdFactor), collector_(collector) {}

// Threads that run side by side pay at the same time.
double Budget::account(Nanos now) {
    double all = collector_.cost_of_ended_threads().nanoseconds(call_cost_ns_);
    double of_live = 0;
    double of_busiest = 0;
    std::unordered_map<trace::TrackId, double> by_thread;
    for (const TracedThread* thread : collector_.threads()) {
        const double cost = by_thread[thread->track.description().id] =
            thread->track.cost().nanoseconds(call_cost_ns_);
        const double added = cost - cost_by_thread_ns_[thread->track.description().id];
        all += cost;
        of_live += added;
        of_busiest = std::max(of_busiest, added);
    }
    cost_by_thread_ns_ = std::move(by_thread);
    const double added = all - std::exchange(cost_of_all_ns_, all);
    const double of_ended = added - of_live;
    const double spread =
        std::clamp(added / std::max(of_busiest + of_ended, 1.0), 1.0, static_cast<double>(usable_cores()));
    spent_ns_ += added / spread;
    const auto elapsed = static_cast<double>(now - std::exchange(last_check_, now));
    debt_ns_ = std::max(debt_ns_ - share_ * elapsed, -share_ * kMostSavingsNs) + added / spread;
    return spread;
}

void Budget::note_usage(const RoundOfCalls& round, double fading) {
    const auto called = collector_.context().functions.called();
    for (; known_functions_ < called.size(); known_functions_++)
        usage_.push_back({called[known_functions_].first, called[known_functions_].second});
    for (Usage& usage : usage_) {
        usage.recent_calls *= fading;
        if (round.always_timed.contains(usage.name)) continue;
        const auto add = [&usage](const CallMeter::Sums& sums) {
            usage.recent_calls += sums.calls;
            usage.calls += sums.calls;
            usage.total += sums.short_ns + sums.long_ns;
        };
        for (CallMeter& meter : round.meters) add(meter.take_unbatched(usage.name));
        if (const auto full = batches_.find(usage.name); full != batches_.end())
            std::ranges::for_each(full->second, add);
    }
    batches_.clear();
}

void Budget::enforce(const RoundOfCalls& round, double sampling_ns, const StopTiming& stop_timing) {
    const Nanos now = round.now;
    for (const CallMeter& meter : round.meters)
        for (const CallMeter::Batch& batch : meter.batches()) batches_[batch.name].push_back(batch.sums);
    if (now - last_check_ < kIntervalNs + kIntervalForEachFunctionNs * std::ssize(usage_)) return;
    note_usage(round, std::exp(static_cast<double>(last_check_ - now) / kMemoryNs));
    const double sampled_ns = sampling_ns - std::exchange(sampling_ns_, sampling_ns);
    spent_ns_ += sampled_ns;
    debt_ns_ += sampled_ns;
    const double spread = account(now);
    if (debt_ns_ > 0)
        cut_down_to(spread * kHeadroom * std::max(share_ - debt_ns_ / kRepaymentNs, share_ / 4), round,
                    stop_timing);
}

void Budget::cut_down_to(double share, const RoundOfCalls& round, const StopTiming& stop_timing) {
    const Nanos now = round.now;
    FunctionTable& functions = collector_.context().functions;
    const double memory_ns = -kMemoryNs * std::expm1(static_cast<double>(start_ - now) / kMemoryNs);
    double taken = 0;
    std::vector<std::pair<double, FunctionId>> candidates;
    for (const Usage& usage : usage_) {
        const FunctionId function = usage.function;
        const double own = usage.recent_calls * call_cost_ns_ / memory_ns;
        taken += own;
        const double cost_ns = static_cast<double>(usage.calls) * call_cost_ns_;
        if (usage.calls >= kLeastCalls && cost_ns > kNegligible * share_ * static_cast<double>(usage.total) &&
            functions.planned(function).remove.count > 0)
            candidates.emplace_back(own, function);
    }
    if (taken <= share) return;
    std::ranges::sort(candidates, std::greater());
    const std::unordered_set<trace::NameId> in_long_call = round.long_open_calls();
    for (const auto& [own, function] : candidates) {
        if (taken <= share || own < kNotWorthIt * share) break;
        if (own < kBearable * share && in_long_call.contains(functions.state(function))) continue;
        if (!stop_timing(function, own * memory_ns / call_cost_ns_)) break;
        taken -= own;
    }
    std::erase_if(usage_, [&](const Usage& usage) { return functions.is_demoted(usage.function); });
}

BudgetSummary Budget::finish(Nanos now) {
    account(now);
    const double untraced_ns = std::max(static_cast<double>(now - start_) - spent_ns_, 1.0);
    return {.allowed = share_ / (1 - share_),
            .estimated = spent_ns_ / untraced_ns,
            .removed = collector_.context().functions.removed_names()};
}

}  // namespace luge::recorder
