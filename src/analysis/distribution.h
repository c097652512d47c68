// The distribution of a set of durations, in little memory and mergeable.
//
// Sums are exact. Percentiles come from a histogram with 32 buckets to each doubling, so they are
// within 1.6%.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace luge::analysis {

constexpr unsigned kBucketBits = 5;

inline uint32_t bucket_of(uint64_t value) {
    const auto shift = static_cast<uint32_t>(std::bit_width(value | 1U << kBucketBits)) - 1 - kBucketBits;
    return (shift << kBucketBits) + static_cast<uint32_t>(value >> shift);
}

// The least value that falls into a bucket.
inline uint64_t bucket_start(uint32_t bucket) {
    const uint32_t shift = std::max(bucket >> kBucketBits, 1U) - 1;
    return uint64_t{bucket - (shift << kBucketBits)} << shift;
}

struct Moments {
    __uint128_t sum_of_squares = 0;
    uint64_t count = 0;
    uint64_t sum = 0;
    uint64_t min = UINT64_MAX;
    uint64_t max = 0;
};

// Takes values quickly, up to 2^32 of them.
class Tally {
public:
    void add(uint64_t value) {
        moments_.count++;
        moments_.sum += value;
        moments_.sum_of_squares += __uint128_t{value} * value;
        moments_.min = std::min(moments_.min, value);
        moments_.max = std::max(moments_.max, value);
        const uint32_t bucket = bucket_of(value);
        if (bucket - first_bucket_ >= buckets_.size()) [[unlikely]]
            widen(bucket);
        buckets_[bucket - first_bucket_]++;
    }

    size_t heap_bytes() const { return buckets_.capacity() * sizeof(uint32_t); }

private:
    friend class Distribution;

    void widen(uint32_t bucket);

    Moments moments_;
    std::vector<uint32_t> buckets_;
    uint32_t first_bucket_ = 0;
};

class Distribution {
public:
    void add(const Tally& tally);

    uint64_t count() const { return moments_.count; }
    uint64_t sum() const { return moments_.sum; }
    // These need at least one value.
    uint64_t min() const { return moments_.min; }
    uint64_t max() const { return moments_.max; }
    double mean() const { return static_cast<double>(sum()) / static_cast<double>(count()); }
    // The sample deviation, or 0 for one value.
    double deviation() const;
    // The least value that this percentage of the values does not exceed.
    uint64_t percentile(double percent) const;

private:
    // Only buckets in use are kept, since one outlier would add hundreds of empty ones.
    struct Bucket {
        uint64_t index : 12;
        uint64_t count : 52;
    };

    Moments moments_;
    std::vector<Bucket> buckets_;
};

}  // namespace luge::analysis
