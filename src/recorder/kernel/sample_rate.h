// How often the kernel samples: often at first, so that a short run has enough samples, and less later, so
// that a long or a wide one does not have too many. Where samples are dear, there are fewer.
#pragma once

#include <random>

#include "recorder/kernel/perf_rings.h"

namespace luge::recorder {

struct SampleWishes {
    int64_t period_ns = 0;        // if it is not 0, it is the only rate
    double most_slowdown = 0.05;  // a share of a thread's time
    bool thins_long_runs = true;  // a flight recording needs its samples however long it has run
};

class SampleRate {
public:
    // Measures what a sample costs, which takes a millisecond.
    explicit SampleRate(SampleWishes wishes);

    void add_wishes(PerfWishes& wishes) const;
    // Sets the sample's weight and cost. Returns false if it is to be passed over.
    bool weigh(StackSample& sample, trace::Nanos time);
    void adjust(PerfRings& rings, trace::Nanos now);

    int64_t period_at(trace::Nanos time) const;
    // The share of a thread's time that samples take.
    double slowdown(trace::Nanos time) const {
        return static_cast<double>(cost_ns_) / static_cast<double>(period_at(time));
    }
    // The time on the CPU that all samples so far stand for.
    trace::Nanos sampled_ns() const { return sampled_ns_; }

private:
    SampleWishes wishes_;
    uint32_t stack_bytes_;
    int64_t cost_ns_;
    int64_t lasting_period_ns_;
    int64_t boost_period_ns_ = 0;  // of further samples at first
    trace::Nanos boost_end_ = INT64_MAX;

    trace::Nanos sampled_ns_ = 0;
    uint64_t samples_ = 0;
    uint64_t stride_ = 1;  // one of this many is kept
    uint64_t samples_at_adjustment_ = 0;
    trace::Nanos adjusted_ = 0;
    std::minstd_rand random_{std::random_device()()};
};

}  // namespace luge::recorder
