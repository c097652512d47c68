#include "recorder/kernel/sample_rate.h"

#include <algorithm>

namespace luge::recorder {
namespace {

// Neither is a round number, so that samples keep in step with no timer of the program's.
constexpr int64_t kLastingPeriodNs = 1'009'700;
constexpr int64_t kBoostPeriodNs = 331'300;
constexpr int64_t kBoostedPeriodNs = kLastingPeriodNs * kBoostPeriodNs / (kLastingPeriodNs + kBoostPeriodNs);
constexpr uint64_t kBoostedSamples = 24'000;
// Timed calls give the frames further out.
constexpr uint32_t kUsualStackBytes = 8 << 10;
constexpr uint32_t kAskedStackBytes = 16 << 10;

constexpr trace::Nanos kAdjustmentIntervalNs = 100'000'000;
constexpr double kMostSamplesInASecond = 16'000;
constexpr uint64_t kSamplesForEachStride = 250'000;
constexpr uint64_t kWidestStrideForLength = 20;

}  // namespace

void SampleRate::add_wishes(PerfWishes& wishes) const {
    wishes.sample_period_ns = fixed_period_ns_ > 0 ? fixed_period_ns_ : kLastingPeriodNs;
    wishes.boost_period_ns = fixed_period_ns_ > 0 ? 0 : kBoostPeriodNs;
    wishes.stack_bytes = fixed_period_ns_ > 0 ? kAskedStackBytes : kUsualStackBytes;
}

std::optional<trace::Nanos> SampleRate::weigh(trace::Nanos time) {
    const int64_t period = fixed_period_ns_ > 0 ? fixed_period_ns_
                           : time < boost_end_  ? kBoostedPeriodNs
                                                : kLastingPeriodNs;
    samples_++;
    sampled_ns_ += period;
    if (stride_ > 1 && random_() % stride_ != 0) return std::nullopt;
    return period * static_cast<int64_t>(stride_);
}

void SampleRate::adjust(PerfRings& rings, trace::Nanos now) {
    if (fixed_period_ns_ > 0 || now - adjusted_ < kAdjustmentIntervalNs) return;
    if (samples_ >= kBoostedSamples && boost_end_ == INT64_MAX) {
        rings.end_boost();
        boost_end_ = now;
    }
    const double in_a_second =
        static_cast<double>(samples_ - std::exchange(samples_at_adjustment_, samples_)) * 1e9 /
        static_cast<double>(now - std::exchange(adjusted_, now));
    const uint64_t for_length =
        keeps_all_history_ ? std::min(samples_ / kSamplesForEachStride, kWidestStrideForLength) : 0;
    stride_ = 1 + std::max(static_cast<uint64_t>(in_a_second / kMostSamplesInASecond), for_length);
}

}  // namespace luge::recorder
