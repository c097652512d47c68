// How often the kernel samples: often at first, so that a short run has enough samples, and less later, so
// that a long or a wide one does not have too many.
#pragma once

#include <random>

#include "recorder/kernel/perf_rings.h"

namespace luge::recorder {

class SampleRate {
public:
    // With a period, that is the only rate. A flight recording needs its samples however long it has run.
    SampleRate(int64_t fixed_period_ns, bool keeps_all_history)
        : fixed_period_ns_(fixed_period_ns), keeps_all_history_(keeps_all_history) {}

    void add_wishes(PerfWishes& wishes) const;
    // The time that a sample stands for, or nothing if it is to be passed over.
    std::optional<trace::Nanos> weigh(trace::Nanos time);
    void adjust(PerfRings& rings, trace::Nanos now);

    // The time on the CPU that all samples so far stand for.
    trace::Nanos sampled_ns() const { return sampled_ns_; }

private:
    const int64_t fixed_period_ns_;
    const bool keeps_all_history_;
    trace::Nanos boost_end_ = INT64_MAX;
    trace::Nanos sampled_ns_ = 0;
    uint64_t samples_ = 0;
    uint64_t stride_ = 1;  // one of this many is kept
    uint64_t samples_at_adjustment_ = 0;
    trace::Nanos adjusted_ = 0;
    std::minstd_rand random_{std::random_device()()};
};

}  // namespace luge::recorder
