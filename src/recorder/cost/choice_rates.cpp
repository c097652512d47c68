#include "recorder/cost/choice_rates.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "recorder/cost/hot_functions.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

constexpr double kSecondNs = 1e9;
constexpr double kMemoryNs = 1e9;  // of the rates of calls

// A poll takes the counters' cache lines from the threads.
constexpr Nanos kPollIntervalNs = 5'000'000;
constexpr Nanos kPollIntervalForEachCounterNs = 1'000;

// A function with that many calls a second has this many chosen, and one with a 16th of them has half as
// many.
constexpr double kVeryHotCalls = 1e8;
constexpr double kVeryHotRate = 600;
// For all functions together. A chosen call finds its code cold, and costs some 300 ns.
constexpr double kMostRate = 8'000;
constexpr double kEveryCall = std::numeric_limits<double>::infinity();
constexpr double kFirstIntervalNs = 10e6;
constexpr double kLongestIntervalNs = 1e9;

// A new thread or process starts out choosing this many times too often, and at least one call in 2^7, since
// it may make far fewer calls than the others did.
constexpr double kFirstExcess = 8;
constexpr int kMostFirstShift = 7;

// The mean follows about this many calls, none of which counts as more than this many tiny ones. So no
// single preemption makes a function slow.
constexpr double kCallsInMean = 32;
constexpr double kSlowTinies = 2;

// A long call makes its function erratic for this long. Timing such functions may take this share of the
// time, and those that it does not pay for have this many times their usual rate.
constexpr Nanos kErraticNs = 10'000'000'000;
constexpr double kErraticShare = 0.005;
constexpr double kErraticFactor = 4;
// Even with its code warm, a chosen call costs this many timed ones.
constexpr double kChoosingFactor = 1.5;

// At the start, the faded sums have less than their full memory behind them.
double remembered_ns(Nanos now) { return -std::expm1(-static_cast<double>(now) / kMemoryNs) * kMemoryNs; }

double coarse_tick_ns(const ClockLine& clock) {
    return std::ldexp(static_cast<double>(clock.steps_per_tick) * static_cast<double>(clock.step_ns),
                      static_cast<int>(channel::kCoarseTickShift) - 48);
}

}  // namespace

ChoiceRates::ChoiceRates(channel::Control& control, double timed_call_cost_ns, const ClockLine& clock)
    : control_(control),
      call_cost_ns_(timed_call_cost_ns),
      tiny_ns_(static_cast<double>(HotFunctions::tiny_ns(timed_call_cost_ns))),
      coarse_tick_ns_(coarse_tick_ns(clock)) {}

void ChoiceRates::add(FunctionId function, double recent_calls) {
    counters_[function] = functions_.size();
    functions_.push_back({.recent_calls = recent_calls});
    intervals_ns_.push_back(0);
    publish(functions_.size() - 1, kFirstIntervalNs);
}

void ChoiceRates::note_call(uint32_t counter, Nanos duration) {
    Function& function = functions_[counter];
    function.recent_calls++;
    function.mean_ns +=
        (std::min(static_cast<double>(duration), kCallsInMean * tiny_ns_) - function.mean_ns) / kCallsInMean;
    const bool is_slow = function.mean_ns > (function.is_slow ? 1 : kSlowTinies) * tiny_ns_;
    if (std::exchange(function.is_slow, is_slow) != is_slow) publish(counter, is_slow ? 0 : kFirstIntervalNs);
}

void ChoiceRates::adjust(Threads threads, double crowding, Nanos now) {
    if (functions_.empty() || now < next_poll_) return;
    const Nanos elapsed = now - std::exchange(last_poll_, now);
    const OverdueChoices::Poll poll = overdue_.poll(threads, intervals_ns_, elapsed);
    next_poll_ = now + kPollIntervalNs + kPollIntervalForEachCounterNs * static_cast<Nanos>(poll.counters);

    const double fading = std::exp(-static_cast<double>(elapsed) / kMemoryNs);
    for (size_t counter = 0; counter < functions_.size(); counter++) {
        Function& function = functions_[counter];
        function.recent_calls = function.recent_calls * fading + static_cast<double>(poll.calls[counter]);
        function.threads =
            std::max({function.threads * fading, static_cast<double>(poll.threads[counter]), 1.0});
    }
    std::vector<double> rates = usual_rates();
    favour_erratic(rates, crowding, now);
    const double seconds = remembered_ns(now) / kSecondNs;
    for (size_t counter = 0; counter < functions_.size(); counter++) {
        const Function& function = functions_[counter];
        publish(counter, function.is_slow ? 0 : function.threads * kSecondNs / rates[counter]);
        const double calls_for_each = function.recent_calls / seconds / rates[counter] / kFirstExcess;
        const auto shift =
            static_cast<uint8_t>(std::min(std::ilogb(std::max(calls_for_each, 1.0)), kMostFirstShift));
        if (control_.first_shifts[counter].load(std::memory_order_relaxed) != shift)
            control_.first_shifts[counter].store(shift, std::memory_order_relaxed);
    }
}

std::vector<double> ChoiceRates::usual_rates() const {
    const double seconds = remembered_ns(last_poll_) / kSecondNs;
    std::vector<double> rates;
    double sum = 0;
    for (const Function& function : functions_) {
        const double calls = std::max(function.recent_calls / seconds, 1.0);
        rates.push_back(kVeryHotRate * std::sqrt(std::sqrt(calls / kVeryHotCalls)));
        sum += std::min(rates.back(), calls);
    }
    for (double& rate : rates) rate *= std::min(kMostRate / sum, 1.0);
    return rates;
}

// Has all calls chosen of the functions that were slow once, the cheapest first, as far as that is
// affordable.
void ChoiceRates::favour_erratic(std::span<double> rates, double crowding, Nanos now) {
    std::erase_if(long_call_ends_, [&](const auto& entry) { return now - entry.second > kErraticNs; });
    if (long_call_ends_.empty()) return;
    std::vector<std::pair<double, size_t>> erratic;
    for (const auto& [id, end] : long_call_ends_) {
        const auto counter = counters_.find(id);
        if (counter != counters_.end() && !functions_[counter->second].is_slow)
            erratic.emplace_back(functions_[counter->second].recent_calls * kChoosingFactor * call_cost_ns_,
                                 counter->second);
    }
    std::ranges::sort(erratic);
    double left_ns = kErraticShare * remembered_ns(now) / crowding;
    for (const auto& [cost_ns, counter] : erratic) {
        left_ns -= cost_ns;
        rates[counter] = left_ns >= 0 ? kEveryCall : rates[counter] * kErraticFactor;
    }
}

void ChoiceRates::publish(uint32_t counter, double interval_ns) {
    intervals_ns_[counter] = std::min(interval_ns, kLongestIntervalNs);
    // The threads go by the highest bit alone, and a needless store would take the cache line from them.
    const uint32_t ticks = std::bit_floor(static_cast<uint32_t>(intervals_ns_[counter] / coarse_tick_ns_));
    std::atomic<uint32_t>& published = control_.choice_intervals[counter];
    if (published.load(std::memory_order_relaxed) != ticks) published.store(ticks, std::memory_order_relaxed);
}

}  // namespace luge::recorder
