#include "recorder/cost/demoter.h"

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
// While more than that is spent, a function that has just turned hot is judged by the time since, plus this.
constexpr Nanos kGraceNs = 10'000'000;

size_t busy_cores(Threads threads, Nanos now) {
    const size_t busy = std::ranges::count_if(
        threads, [&](const TracedThread* thread) { return thread->track.time() > now - kMemoryNs; });
    return std::clamp<size_t>(busy, 1, usable_cores());
}

}  // namespace

Demoter::Demoter(FunctionTable& functions, const ChannelFile& channel, double timed_call_cost_ns,
                 const ClockLine& clock)
    : functions_(functions),
      channel_(channel),
      control_(channel.control()),
      call_cost_ns_(timed_call_cost_ns),
      hot_functions_(timed_call_cost_ns),
      choice_rates_(control_, timed_call_cost_ns, clock) {}

void Demoter::act(const RoundOfCalls& round, const OffCpu* off_cpu) {
    const std::vector<FunctionId> hot = find_hot(round);
    for (const CallMeter& meter : round.meters)
        for (const CallMeter::Call& call : meter.listed_calls())
            if (!round.always_timed.contains(call.name)) note_listed_call(call, off_cpu);
    if (off_cpu != nullptr) crowding_.update(round.threads, *off_cpu, round.now);
    if (add_expenses(hot, round.now)) demote_costliest(round);
    choice_rates_.adjust(round.threads, crowding_.factor(), round.now);
    for (const TracedThread* thread : round.threads)
        drained_until_ = std::max(drained_until_, thread->track.time());
}

std::vector<FunctionId> Demoter::find_hot(const RoundOfCalls& round) {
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
void Demoter::note_listed_call(const CallMeter::Call& call, const OffCpu* off_cpu) {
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

bool Demoter::add_expenses(std::span<const FunctionId> hot, Nanos now) {
    if (hot.empty()) return false;
    const double fading = std::exp(static_cast<double>(std::exchange(faded_at_, now) - now) / kMemoryNs);
    const double batch_ns = CallMeter::kBatchCalls * call_cost_ns_ * crowding_.factor();
    for (auto& [function, expense] : expenses_) expense.recent_ns *= fading;
    // A compiler has thousands that were hot once, and each round goes through all.
    std::erase_if(expenses_, [&](const auto& entry) { return entry.second.recent_ns < batch_ns / 2; });
    demoted_ns_ *= fading;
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

void Demoter::demote_costliest(const RoundOfCalls& round) {
    const Nanos now = round.now;
    const auto cores = static_cast<double>(busy_cores(round.threads, now));
    double excess_ns = -kShareOfAll * kMemoryNs * cores;
    for (const auto& [function, expense] : expenses_) excess_ns += expense.recent_ns;
    const bool is_overspent = excess_ns + demoted_ns_ > 0;
    auto is_affordable = [&](const Expense& expense) {
        const Nanos past = is_overspent ? std::min(now - expense.since + kGraceNs, kMemoryNs) : kMemoryNs;
        return excess_ns <= 0 && expense.recent_ns <= kShareOfOne * static_cast<double>(past) * cores;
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

    const size_t before = functions_.counted_names().size();
    for (const auto& [recent_ns, function] : candidates) {
        const size_t place = functions_.counted_names().size();
        if (place == channel::kMaxDemoted) break;
        if (is_affordable(expenses_[function])) continue;
        if (!channel_.make_room_for_counters(place + 1)) break;
        excess_ns -= recent_ns;
        demoted_ns_ += recent_ns;
        expenses_.erase(function);
        functions_.demote(function);
        control_.demoted[place] = function;
        choice_rates_.add(function, recent_ns / (call_cost_ns_ * crowding_.factor()));
        for (CallMeter& meter : round.meters) meter.set_threshold(functions_.counted_name(function), 0);
    }
    if (functions_.counted_names().size() == before) return;
    control_.demoted_count.store(functions_.counted_names().size(), std::memory_order_release);
    round.drop_untimed_calls();
}

}  // namespace luge::recorder
