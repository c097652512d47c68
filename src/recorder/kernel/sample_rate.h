// How often the kernel samples. A lasting rate is cheap enough for any run. A boost adds to it at first, so
// that a short run has enough samples. Where samples are expensive, there are fewer of both, and the boost is
// only for a program whose time is spread over very many functions.
#pragma once

#include <random>

#include "recorder/kernel/perf_rings.h"

namespace luge::recorder {

struct SampleOptions {
    int64_t period_ns = 0;        // if it is not 0, it is the only rate
    double most_slowdown = 0.04;  // a share of a thread's time, with the boost
    bool thins_long_runs = true;  // a flight recording needs its samples however long it has run
};

class SampleRate {
public:
    // Measures what a sample costs, which takes a millisecond.
    explicit SampleRate(SampleOptions options);

    void configure(PerfOptions& options) const;
    // Sets the sample's weight and cost. Returns false if the sample is to be dropped.
    bool weigh(StackSample& sample, trace::Nanos time);
    // The function that a sample has found running.
    void note_function(trace::NameId name);
    void adjust(PerfRings& rings, trace::Nanos now);

    int64_t period_at(trace::Nanos time) const;
    // The share of a thread's time that samples take at most.
    double slowdown() const {
        return static_cast<double>(cost_ns_) / static_cast<double>(boosted_period_ns_);
    }
    // The time on the CPU that all samples so far stand for.
    trace::Nanos sampled_ns() const { return sampled_ns_; }

private:
    bool wants_boost() const;

    SampleOptions options_;
    uint32_t stack_bytes_;
    int64_t cost_ns_;
    int64_t lasting_period_ns_;
    int64_t boost_period_ns_ = 0;  // of the further samples
    int64_t boosted_period_ns_;    // of both together
    bool is_boosted_ = false;
    trace::Nanos boost_changed_ = INT64_MIN;

    uint64_t found_functions_ = 0;
    trace::Nanos sampled_ns_ = 0;
    uint64_t samples_ = 0;
    std::vector<uint32_t> by_function_;
    uint64_t in_functions_ = 0;
    int64_t found_once_ = 0;

    uint64_t stride_ = 1;  // one of this many is kept
    uint64_t samples_at_adjustment_ = 0;
    trace::Nanos adjusted_ = 0;
    std::minstd_rand random_{std::random_device()()};
};

}  // namespace luge::recorder
