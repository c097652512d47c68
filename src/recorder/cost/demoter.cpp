#include "recorder/cost/demoter.h"

#include <algorithm>
#include <cmath>

#include "support/parallel.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

// A call in flight loses its time when its function is demoted. One that has run this long explains the run,
// so such functions stay timed until together they have cost this share of the time so far.
constexpr Nanos kLongCallNs = 1'000'000;
constexpr double kBearableCost = 0.005;

// The probes of hot, tiny functions may take these shares of the recent past, for each thread that can run.
constexpr double kShareOfAll = 0.01;
constexpr double kShareOfOne = 0.005;
constexpr Nanos kMemoryNs = 200'000'000;
// While more than that is spent, a function that has just turned hot is judged by the time since, plus this.
constexpr Nanos kGraceNs = 10'000'000;

size_t busy_cores(std::span<const std::unique_ptr<ThreadDrain>> threads, Nanos now) {
    const size_t busy = std::ranges::count_if(threads, [&](const std::unique_ptr<ThreadDrain>& thread) {
        return thread->time() > now - kMemoryNs;
    });
    return std::clamp<size_t>(busy, 1, usable_cores());
}

}  // namespace

std::unordered_set<trace::NameId> long_open_calls(std::span<const std::unique_ptr<ThreadDrain>> threads) {
    std::unordered_set<trace::NameId> names;
    for (const std::unique_ptr<ThreadDrain>& thread : threads) {
        if (thread->builder() == nullptr) continue;
        for (const trace::Frame& frame : thread->builder()->writer().frames()) {
            if (frame.start >= thread->time() - kLongCallNs) break;
            names.insert(frame.name);
        }
    }
    return names;
}

Demoter::Demoter(FunctionTable& functions, const ChannelFile& channel, double timed_call_cost_ns,
                 const ClockLine& clock)
    : functions_(functions),
      channel_(channel),
      control_(channel.control()),
      call_cost_ns_(timed_call_cost_ns),
      choice_rates_(control_, timed_call_cost_ns, clock) {}

void Demoter::act(std::span<Heat> heats, std::span<const std::unique_ptr<ThreadDrain>> threads,
                  const OffCpu* off_cpu, Nanos now) {
    for (const Heat& heat : heats) {
        note_long_calls(heat.long_calls(), off_cpu);
        for (const WatchedCall& call : heat.chosen_calls())
            choice_rates_.note_call(functions_.place_of(call.function), call.duration);
    }
    if (off_cpu != nullptr) crowding_.update(threads, *off_cpu, now);
    if (add_expenses(heats, now)) demote_costliest(heats, threads, now);
    choice_rates_.adjust(threads, crowding_.factor(), now);
    for (const std::unique_ptr<ThreadDrain>& thread : threads)
        drained_until_ = std::max(drained_until_, thread->time());
}

void Demoter::note_long_calls(std::span<const WatchedCall> calls, const OffCpu* off_cpu) {
    for (const WatchedCall& call : calls) {
        const Nanos own =
            call.duration - (off_cpu != nullptr
                                 ? off_cpu->preempted_within(call.track, call.end - call.duration, call.end)
                                 : 0);
        if (own >= Heat::kLongCallNs && call.function != kPhaseFunction &&
            !functions_.planned(call.function).is_straight)
            choice_rates_.note_long_call(call.function, call.end);
    }
}

bool Demoter::add_expenses(std::span<const Heat> heats, Nanos now) {
    if (std::ranges::all_of(heats, [](const Heat& heat) { return heat.hot().empty(); })) return false;
    const double fading = std::exp(static_cast<double>(std::exchange(faded_at_, now) - now) / kMemoryNs);
    for (auto& [function, expense] : expenses_) expense.recent_ns *= fading;
    demoted_ns_ *= fading;
    const double window_ns = Heat::kWindowCalls * call_cost_ns_ * crowding_.factor();
    bool has_added = false;
    for (const Heat& heat : heats) {
        for (FunctionId function : heat.hot()) {
            if (functions_.planned(function).demote.count == 0 || functions_.signature(function) != nullptr ||
                functions_.counted_names().size() == channel::kMaxDemoted)
                continue;
            Expense& expense = expenses_[function];
            if (expense.recent_ns < window_ns / 2) expense.since = drained_until_;
            expense.recent_ns += window_ns;
            expense.total_ns += window_ns;
            has_added = true;
        }
    }
    return has_added;
}

void Demoter::demote_costliest(std::span<Heat> heats, std::span<const std::unique_ptr<ThreadDrain>> threads,
                               Nanos now) {
    const auto cores = static_cast<double>(busy_cores(threads, now));
    double excess_ns = -kShareOfAll * kMemoryNs * cores;
    for (const auto& [function, expense] : expenses_) excess_ns += expense.recent_ns;
    const bool is_overspent = excess_ns + demoted_ns_ > 0;
    auto is_affordable = [&](const Expense& expense) {
        const Nanos past = is_overspent ? std::min(now - expense.since + kGraceNs, kMemoryNs) : kMemoryNs;
        return excess_ns <= 0 && expense.recent_ns <= kShareOfOne * static_cast<double>(past) * cores;
    };
    if (std::ranges::all_of(expenses_, [&](const auto& entry) { return is_affordable(entry.second); }))
        return;

    const std::unordered_set<trace::NameId> in_long_call = long_open_calls(threads);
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
        for (Heat& heat : heats) heat.note_demotion(functions_.counted_name(function));
    }
    if (functions_.counted_names().size() == before) return;
    control_.demoted_count.store(functions_.counted_names().size(), std::memory_order_release);
    for (const std::unique_ptr<ThreadDrain>& thread : threads) thread->drop_demoted_frames();
}

}  // namespace luge::recorder
