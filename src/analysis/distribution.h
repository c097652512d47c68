// The distribution of a set of durations, in little memory and mergeable.
//
// Sums are exact. Percentiles come from a histogram with 32 buckets to each doubling, so they are
// within 1.6%.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "trace/sums.h"

namespace luge::analysis {

// A bucket is the exponent and the first five fraction bits of the value as a double. One is added first,
// since 0 has no exponent.
constexpr unsigned kBucketShift = 52 - 5;
constexpr uint64_t kBucketBias = std::bit_cast<uint64_t>(1.0) >> kBucketShift;
constexpr uint32_t kBuckets = trace::Sums::Durations::kBuckets;

// Takes values below 2^63 - 1.
inline uint32_t bucket_of(uint64_t value) {
    return (std::bit_cast<uint64_t>(static_cast<double>(static_cast<int64_t>(value + 1))) >> kBucketShift) -
           kBucketBias;
}

// The least value that falls into this bucket or a later one.
inline uint64_t bucket_start(uint32_t bucket) {
    return static_cast<uint64_t>(std::ceil(std::bit_cast<double>((bucket + kBucketBias) << kBucketShift))) -
           1;
}

struct Moments {
    __uint128_t sum_of_squares = 0;
    uint64_t sum = 0;
    uint64_t min = UINT64_MAX;
    uint64_t max = 0;
};

// Takes values quickly, up to 2^32 of them.
class Tally {
public:
    void add(uint64_t value, uint32_t times = 1) {
        moments_.sum += value * times;
        moments_.sum_of_squares += __uint128_t{value} * value * times;
        if (value < moments_.min || value > moments_.max) [[unlikely]]
            widen(value);
        buckets_[bucket_of(value) - first_bucket_] += times;
    }

    size_t heap_bytes() const { return buckets_.capacity() * sizeof(uint32_t); }

private:
    friend class Distribution;

    void widen(uint64_t value);

    Moments moments_;
    std::vector<uint32_t> buckets_;
    uint32_t first_bucket_ = 0;
};

class Distribution {
public:
    void add(const Tally& tally);
    void add(const trace::Sums::Durations& stored);
    // Fills in all but the name and the number of timed calls.
    trace::Sums::Durations stored() const;

    uint64_t count() const { return count_; }
    uint64_t sum() const { return moments_.sum; }
    // The functions below need at least one value.
    uint64_t min() const { return moments_.min; }
    uint64_t max() const { return moments_.max; }
    double mean() const { return static_cast<double>(sum()) / static_cast<double>(count()); }
    // The sample deviation, or 0 for one value.
    double deviation() const;
    // The least value that this percentage of the values does not exceed.
    uint64_t percentile(double percent) const;
    // How many values lie in the buckets before that value's.
    uint64_t count_below(uint64_t value) const;

private:
    // Only buckets in use are kept, since one outlier would add hundreds of empty ones.
    struct Bucket {
        uint64_t index : 12;
        uint64_t count : 52;
    };

    void add(const Moments& moments, std::span<const Bucket> buckets);

    uint64_t count_ = 0;
    Moments moments_;
    std::vector<Bucket> buckets_;
};

}  // namespace luge::analysis
