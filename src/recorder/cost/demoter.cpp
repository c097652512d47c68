#include "recorder/cost/demoter.h"

#include <algorithm>

namespace luge::recorder {
namespace {

using trace::Nanos;

// A call in flight loses its time when its function is demoted. One that has run this long explains the run,
// so its function stays timed until that has cost this share of the time so far.
constexpr Nanos kLongCallNs = 1'000'000;
constexpr double kBearableCost = 0.02;

// The allowance starts full, and fills again at this share of the time. A function whose own probes take no
// more than that may overdraw it by as much again.
constexpr double kFullAllowanceNs = 8e6;
constexpr double kAllowanceShare = 0.02;

// A program with hundreds of tiny functions pays for the first calls of each. Once a thread's probes have
// cost this much, and this share of the time, fewer calls decide.
constexpr double kUnhurriedNs = 4e6;
constexpr double kUnhurriedShare = 0.03;

// A slow call earns this many times its duration, up to a limit. So do all together.
constexpr double kEarningFactor = 8;
constexpr Nanos kLongestEarningCallNs = 20'000'000;
constexpr double kMostEarningsNs = 12e6;
constexpr double kMostEarningsShare = 0.02;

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

Demoter::Demoter(FunctionTable& functions, channel::Control& control, double timed_call_cost_ns)
    : functions_(functions),
      control_(control),
      call_cost_ns_(timed_call_cost_ns),
      allowance_ns_(kFullAllowanceNs) {}

bool Demoter::hurries(std::span<const std::unique_ptr<ThreadDrain>> threads, Nanos now) const {
    const double bearable_ns = kUnhurriedNs + kUnhurriedShare * static_cast<double>(now);
    return std::ranges::any_of(threads, [&](const std::unique_ptr<ThreadDrain>& thread) {
        return static_cast<double>(thread->timed_calls()) * call_cost_ns_ > bearable_ns;
    });
}

void Demoter::note_long_calls(std::span<const WatchedCall> calls, const OffCpu* off_cpu) {
    for (const WatchedCall& call : calls) {
        const Nanos own =
            call.duration - (off_cpu != nullptr
                                 ? off_cpu->preempted_within(call.track, call.end - call.duration, call.end)
                                 : 0);
        if (own >= Heat::kLongCallNs && call.function != kPhaseFunction)
            earned_ns_[call.function] +=
                kEarningFactor * static_cast<double>(std::min(own, kLongestEarningCallNs));
    }
}

bool Demoter::can_afford(const HotWindow& window, Nanos now) {
    if (functions_.planned(window.function).is_straight) return false;
    const double cost_ns = window.calls * call_cost_ns_;
    const auto earned = earned_ns_.find(window.function);
    if (earned != earned_ns_.end() && earned->second >= cost_ns &&
        earnings_spent_ns_ < kMostEarningsNs + kMostEarningsShare * static_cast<double>(now)) {
        earned->second -= cost_ns;
        earnings_spent_ns_ += cost_ns;
        return true;
    }
    const auto elapsed = static_cast<double>(now - std::exchange(allowance_time_, now));
    allowance_ns_ = std::min(allowance_ns_ + kAllowanceShare * elapsed, kFullAllowanceNs);
    const bool is_cheap = cost_ns <= kAllowanceShare * static_cast<double>(window.length);
    if (allowance_ns_ - cost_ns < (is_cheap ? -kFullAllowanceNs : 0)) return false;
    allowance_ns_ -= cost_ns;
    return true;
}

void Demoter::consider(std::vector<HotWindow> hot, std::span<const std::unique_ptr<ThreadDrain>> threads,
                       Nanos now) {
    std::erase_if(hot, [this](const HotWindow& window) {
        return functions_.planned(window.function).demote.count == 0 ||
               functions_.signature(window.function) != nullptr;
    });
    if (hot.empty()) return;
    const std::unordered_set<trace::NameId> in_long_call = long_open_calls(threads);

    const size_t before = functions_.counted_names().size();
    for (const HotWindow& window : hot) {
        const FunctionId function = window.function;
        const size_t place = functions_.counted_names().size();
        if (place == channel::kMaxDemoted || functions_.is_demoted(function)) continue;
        const double cost = static_cast<double>(hot_calls_[function] += window.calls) * call_cost_ns_;
        if ((in_long_call.contains(functions_.state(function)) &&
             cost < kBearableCost * static_cast<double>(now)) ||
            can_afford(window, now))
            continue;
        functions_.demote(function);
        control_.demoted[place] = function;
    }
    if (functions_.counted_names().size() == before) return;
    control_.demoted_count.store(functions_.counted_names().size(), std::memory_order_release);
    for (const std::unique_ptr<ThreadDrain>& thread : threads) thread->drop_demoted_frames();
}

}  // namespace luge::recorder
