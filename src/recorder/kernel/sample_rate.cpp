#include "recorder/kernel/sample_rate.h"

#include <algorithm>

#include "recorder/kernel/sample_cost.h"

namespace luge::recorder {
namespace {

// Neither is a round number, so that samples keep in step with no timer of the program's.
constexpr int64_t kShortestPeriodNs = 1'009'700;
constexpr double kBoost = 3.047;  // the further samples at first, for each lasting one
constexpr uint64_t kBoostedSamples = 20'000;
// Timed calls give the frames further out.
constexpr uint32_t kUsualStackBytes = 8 << 10;
constexpr uint32_t kAskedStackBytes = 16 << 10;

constexpr trace::Nanos kAdjustmentIntervalNs = 100'000'000;
constexpr double kMostSamplesInASecond = 16'000;
constexpr uint64_t kSamplesForEachStride = 250'000;
constexpr uint64_t kWidestStrideForLength = 20;

}  // namespace

SampleRate::SampleRate(SampleWishes wishes)
    : wishes_(wishes),
      stack_bytes_(wishes.period_ns > 0 ? kAskedStackBytes : kUsualStackBytes),
      cost_ns_(measure_sample_cost(stack_bytes_)),
      lasting_period_ns_(wishes.period_ns) {
    if (wishes.period_ns > 0) return;
    const double affordable_ns = static_cast<double>(cost_ns_) * (1 + kBoost) / wishes.most_slowdown;
    lasting_period_ns_ = std::max(kShortestPeriodNs, static_cast<int64_t>(std::min(affordable_ns, 1e9)));
    boost_period_ns_ = static_cast<int64_t>(static_cast<double>(lasting_period_ns_) / kBoost);
}

void SampleRate::add_wishes(PerfWishes& wishes) const {
    wishes.sample_period_ns = lasting_period_ns_;
    wishes.boost_period_ns = boost_period_ns_;
    wishes.stack_bytes = stack_bytes_;
}

int64_t SampleRate::period_at(trace::Nanos time) const {
    const bool is_boosted = boost_period_ns_ > 0 && time < boost_end_;
    return is_boosted ? lasting_period_ns_ * boost_period_ns_ / (lasting_period_ns_ + boost_period_ns_)
                      : lasting_period_ns_;
}

bool SampleRate::weigh(StackSample& sample, trace::Nanos time) {
    const int64_t period = period_at(time);
    samples_++;
    sampled_ns_ += period;
    sample.weight = period * static_cast<int64_t>(stride_);
    sample.cost = std::min(cost_ns_, period / 2) * static_cast<int64_t>(stride_);
    return stride_ == 1 || random_() % stride_ == 0;
}

void SampleRate::adjust(PerfRings& rings, trace::Nanos now) {
    if (wishes_.period_ns > 0 || now - adjusted_ < kAdjustmentIntervalNs) return;
    if (samples_ >= kBoostedSamples && boost_end_ == INT64_MAX) {
        rings.end_boost();
        boost_end_ = now;
    }
    const double in_a_second =
        static_cast<double>(samples_ - std::exchange(samples_at_adjustment_, samples_)) * 1e9 /
        static_cast<double>(now - std::exchange(adjusted_, now));
    const uint64_t for_length =
        wishes_.thins_long_runs ? std::min(samples_ / kSamplesForEachStride, kWidestStrideForLength) : 0;
    stride_ = 1 + std::max(static_cast<uint64_t>(in_a_second / kMostSamplesInASecond), for_length);
}

}  // namespace luge::recorder
