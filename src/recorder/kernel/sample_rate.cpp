#include "recorder/kernel/sample_rate.h"

#include <algorithm>
#include <cmath>

#include "recorder/kernel/sample_cost.h"

namespace luge::recorder {
namespace {

// The period and the boost are not round numbers, so that samples keep in step with no timer of the
// program's.
constexpr double kShortestPeriodNs = 1'009'700;
constexpr double kBoost = 3.047;  // the further samples for each lasting one, as a rule
constexpr double kLastingSlowdown = 0.02;
// The boost lasts for that many samples of the program's code if it is as cheap as a lasting rate may be.
constexpr uint64_t kMostBoostedSamples = 20'000;
// A more expensive boost is on only while this share of the time, and this many functions, have escaped the
// samples.
constexpr double kBearableUnseenShare = 0.1;
constexpr double kBearableUnseenFunctions = 40;
constexpr uint64_t kFewFunctions = 20;
// How much of the stack a sample copies. As a rule, timed calls give the frames further out.
constexpr uint32_t kUsualStackBytes = 8 << 10;
constexpr uint32_t kAskedStackBytes = 16 << 10;

constexpr trace::Nanos kAdjustmentIntervalNs = 30'000'000;
constexpr double kMostSamplesInASecond = 16'000;
constexpr uint64_t kSamplesForEachStride = 250'000;
constexpr uint64_t kWidestStrideForLength = 20;

}  // namespace

SampleRate::SampleRate(SampleOptions options)
    : options_(options),
      stack_bytes_(options.period_ns > 0 ? kAskedStackBytes : kUsualStackBytes),
      cost_ns_(measure_sample_cost(stack_bytes_)),
      lasting_period_ns_(options.period_ns),
      boosted_period_ns_(options.period_ns) {
    if (options.period_ns > 0) return;
    auto period_for = [&](double slowdown) {
        return std::min(static_cast<double>(cost_ns_) / slowdown, 1e9);
    };
    const double boosted_ns = std::max(kShortestPeriodNs / (1 + kBoost), period_for(options.most_slowdown));
    const double lasting_ns =
        std::max({kShortestPeriodNs, period_for(kLastingSlowdown), boosted_ns * kBoost / 2});
    lasting_period_ns_ = std::llround(lasting_ns);
    boosted_period_ns_ = std::llround(boosted_ns);
    boost_period_ns_ = std::llround(1 / (1 / boosted_ns - 1 / lasting_ns));
    is_boosted_ = wants_boost();
}

void SampleRate::configure(PerfOptions& options) const {
    options.sample_period_ns = lasting_period_ns_;
    options.boost_period_ns = boost_period_ns_;
    options.is_boosted = is_boosted_;
    options.stack_bytes = stack_bytes_;
}

int64_t SampleRate::period_at(trace::Nanos time) const {
    return is_boosted_ == (time >= boost_changed_) ? boosted_period_ns_ : lasting_period_ns_;
}

bool SampleRate::weigh(StackSample& sample, trace::Nanos time) {
    const int64_t period = period_at(time);
    samples_++;
    sampled_ns_ += period;
    sample.weight = period * static_cast<int64_t>(stride_);
    sample.cost = std::min(cost_ns_, period / 2) * static_cast<int64_t>(stride_);
    return stride_ == 1 || random_() % stride_ == 0;
}

void SampleRate::note_function(trace::NameId name) {
    if (name >= by_function_.size()) by_function_.resize(name + 1);
    const uint32_t samples = ++by_function_[name];
    found_once_ += samples == 1 ? 1 : samples == 2 ? -1 : 0;
    found_functions_ += samples == 1 ? 1 : 0;
    in_functions_++;
}

// By Good and Turing's estimate, the functions that were not found have as much time as those found once.
bool SampleRate::wants_boost() const {
    if (in_functions_ >= kMostBoostedSamples) return false;
    if (slowdown() <= kLastingSlowdown) return true;
    // Where probes take most of the samples, the few that are left cannot tell many functions apart.
    if (2 * in_functions_ < samples_ && found_functions_ > kFewFunctions) return true;
    return static_cast<double>(found_once_) >
           std::max(kBearableUnseenShare * static_cast<double>(in_functions_), kBearableUnseenFunctions);
}

void SampleRate::adjust(PerfRings& rings, trace::Nanos now) {
    if (options_.period_ns > 0 || now - adjusted_ < kAdjustmentIntervalNs) return;
    if (wants_boost() != is_boosted_) {
        rings.set_boost(is_boosted_ = !is_boosted_);
        boost_changed_ = now;
    }
    const double in_a_second =
        static_cast<double>(samples_ - std::exchange(samples_at_adjustment_, samples_)) * 1e9 /
        static_cast<double>(now - std::exchange(adjusted_, now));
    const uint64_t for_length =
        options_.thins_long_runs ? std::min(samples_ / kSamplesForEachStride, kWidestStrideForLength) : 0;
    stride_ = 1 + std::max(static_cast<uint64_t>(in_a_second / kMostSamplesInASecond), for_length);
}

}  // namespace luge::recorder
