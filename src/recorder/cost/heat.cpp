#include "recorder/cost/heat.h"

#include <algorithm>

#include "recorder/flight/watches.h"

namespace luge::recorder {

Heat::Heat(double timed_call_cost_ns, Watches* watches, bool tallies)
    : tiny_ns_(tiny_ns(timed_call_cost_ns)), watches_(watches), tallies_(tallies) {}

trace::Nanos Heat::tiny_ns(double timed_call_cost_ns) {
    constexpr double kTinyCosts = 30;
    return std::max<trace::Nanos>(1'000, static_cast<trace::Nanos>(kTinyCosts * timed_call_cost_ns));
}

void Heat::note_demotion(trace::NameId name) {
    if (name >= windows_.size()) grow(name);
    windows_[name] = {.calls = kWindowCalls - 1, .role = Role::kDemoted};
}

void Heat::forget_findings() {
    hot_.clear();
    long_.clear();
    chosen_.clear();
}

void Heat::grow(trace::NameId name) {
    const Window undecided{.calls = kWindowCalls - 1, .role = Role::kUndecided};
    windows_.resize(name + 1024, watches_ != nullptr ? undecided : Window());
    if (watches_ != nullptr) limits_.resize(windows_.size());
}

void Heat::add_long_call(const WatchedCall& call) {
    constexpr uint32_t kTellingCalls = 100;
    constexpr size_t kMostInARound = 10'000;
    Window& window = windows_[call.name];
    const bool is_tiny = window.role == Role::kDemoted ||
                         (window.role == Role::kPlain &&
                          (window.was_hot || (window.calls >= kTellingCalls &&
                                              window.total - call.duration < window.calls * tiny_ns_)));
    if (is_tiny && call.end - call.duration >= waited_until_ && long_.size() < kMostInARound)
        long_.push_back(call);
    // A function is judged by its usual calls, so neither a preemption nor a garbage collection spares it.
    constexpr trace::Nanos kMostTinies = 32;
    if (window.role == Role::kPlain && !tallies_)
        window.total -= call.duration - std::min(call.duration, kMostTinies * tiny_ns_);
}

void Heat::end_window(uint32_t function, trace::NameId name, trace::Nanos end) {
    Window& window = windows_[name];
    if (window.role == Role::kPlain) {
        if (tallies_) return;
        const bool is_hot = function != kPhaseFunction && window.total < window.calls * tiny_ns_ &&
                            end - window.start < kLongestWindowNs;
        if (is_hot) hot_.push_back(function);
        window = {.was_hot = is_hot};
        return;
    }
    if (window.role == Role::kDemoted) {
        if (end - window.total >= waited_until_)
            chosen_.push_back({function, name, track_, window.total, end});
        return note_demotion(name);
    }
    if (window.role == Role::kUndecided) {
        const std::optional<trace::Nanos> limit = watches_->limit_of(function, name);
        if (!limit) {
            window = {.calls = 1, .total = window.total, .start = end};
            return;
        }
        limits_[name] = *limit;
    }
    if (window.total > limits_[name]) slow_.push_back({function, name, track_, window.total, end});
    window = {.calls = kWindowCalls - 1, .role = Role::kWatched};
}

}  // namespace luge::recorder
