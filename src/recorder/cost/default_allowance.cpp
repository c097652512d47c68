#include "recorder/cost/default_allowance.h"

#include <algorithm>
#include <cmath>

#include "support/parallel.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

// Functions that are in a long call stay timed until together they have cost this share of the time so far.
constexpr double kBearableCost = 0.005;

// The probes of hot, tiny functions may take these shares of the recent past, for each thread that can run.
constexpr double kShareOfAll = 0.01;
constexpr double kShareOfOne = 0.005;
constexpr Nanos kMemoryNs = 200'000'000;
// While more than those shares is spent, a function that has just turned hot is judged by the time since
// then, plus this. Otherwise each of a compiler's thousands would get a full allowance of its own first.
constexpr Nanos kGraceNs = 10'000'000;
// Its share then shrinks with the number of hot functions. Few of them use theirs up, so the shares may add
// up to this many times the whole.
constexpr double kClaimsInFull = 4;

size_t busy_cores(Threads threads, Nanos now) {
    const size_t busy = std::ranges::count_if(
        threads, [&](const TracedThread* thread) { return thread->track.time() > now - kMemoryNs; });
    return std::clamp<size_t>(busy, 1, usable_cores());
}

}  // namespace

void DefaultAllowance::enforce(const RoundOfCalls& round, std::span<const FunctionId> hot,
                               double call_cost_ns, const StopTiming& stop_timing) {
    if (add_expenses(hot, CallMeter::kBatchCalls * call_cost_ns, round.now))
        stop_costliest(round, call_cost_ns, stop_timing);
    for (const TracedThread* thread : round.threads)
        drained_until_ = std::max(drained_until_, thread->track.time());
}

bool DefaultAllowance::add_expenses(std::span<const FunctionId> hot, double batch_ns, Nanos now) {
    if (hot.empty()) return false;
    const double fading = std::exp(static_cast<double>(std::exchange(faded_at_, now) - now) / kMemoryNs);
    for (auto& [function, expense] : expenses_) expense.recent_ns *= fading;
    // A compiler has thousands that were hot once, and each round goes through all.
    std::erase_if(expenses_, [&](const auto& entry) { return entry.second.recent_ns < batch_ns / 2; });
    demoted_ns_ *= fading;
    recently_demoted_ *= fading;
    bool has_added = false;
    for (FunctionId function : hot) {
        if (functions_.planned(function).demote.count == 0 || functions_.signature(function) != nullptr ||
            functions_.counted_names().size() == channel::kMaxDemoted)
            continue;
        Expense& expense = expenses_[function];
        if (expense.recent_ns == 0) expense.since = drained_until_;
        expense.recent_ns += batch_ns;
        expense.total_ns += batch_ns;
        has_added = true;
    }
    return has_added;
}

void DefaultAllowance::stop_costliest(const RoundOfCalls& round, double call_cost_ns,
                                      const StopTiming& stop_timing) {
    const Nanos now = round.now;
    const auto cores = static_cast<double>(busy_cores(round.threads, now));
    double excess_ns = -kShareOfAll * kMemoryNs * cores;
    for (const auto& [function, expense] : expenses_) excess_ns += expense.recent_ns;
    const bool is_overspent = excess_ns + demoted_ns_ > 0;
    const double share =
        std::min(kShareOfOne,
                 kShareOfAll * kClaimsInFull / (static_cast<double>(expenses_.size()) + recently_demoted_));
    auto is_affordable = [&](const Expense& expense) {
        const Nanos past = is_overspent ? std::min(now - expense.since + kGraceNs, kMemoryNs) : kMemoryNs;
        return excess_ns <= 0 &&
               expense.recent_ns <= (is_overspent ? share : kShareOfOne) * static_cast<double>(past) * cores;
    };
    if (std::ranges::all_of(expenses_, [&](const auto& entry) { return is_affordable(entry.second); }))
        return;

    const std::unordered_set<trace::NameId> in_long_call = round.long_open_calls();
    std::vector<std::pair<double, FunctionId>> candidates;
    std::vector<std::pair<double, FunctionId>> to_spare;
    for (const auto& [function, expense] : expenses_) {
        if (in_long_call.contains(functions_.state(function)))
            to_spare.emplace_back(expense.total_ns, function);
        else
            candidates.emplace_back(expense.recent_ns, function);
    }
    std::ranges::sort(to_spare);
    double bearable_ns = kBearableCost * static_cast<double>(now);
    for (const auto& [total_ns, function] : to_spare) {
        bearable_ns -= total_ns;
        if (bearable_ns > 0)
            excess_ns -= expenses_[function].recent_ns;
        else
            candidates.emplace_back(expenses_[function].recent_ns, function);
    }
    std::ranges::sort(candidates, std::greater());

    for (const auto& [recent_ns, function] : candidates) {
        if (is_affordable(expenses_[function])) continue;
        if (!stop_timing(function, recent_ns / call_cost_ns)) break;
        excess_ns -= recent_ns;
        demoted_ns_ += recent_ns;
        recently_demoted_++;
        expenses_.erase(function);
    }
}

}  // namespace luge::recorder
