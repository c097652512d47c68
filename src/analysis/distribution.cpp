#include "analysis/distribution.h"

#include <cmath>

namespace luge::analysis {

void Tally::widen(uint64_t value) {
    moments_.min = std::min(moments_.min, value);
    moments_.max = std::max(moments_.max, value);
    const uint32_t bucket = bucket_of(value);
    if (bucket - first_bucket_ < buckets_.size()) return;

    constexpr uint32_t kStep = 16;
    const uint32_t wanted = bucket - bucket % kStep;
    if (buckets_.empty()) first_bucket_ = wanted;
    const uint32_t first = std::min(first_bucket_, wanted);
    std::vector<uint32_t> wider(std::max<size_t>(first_bucket_ + buckets_.size(), wanted + kStep) - first);
    std::ranges::copy(buckets_, wider.begin() + (first_bucket_ - first));
    buckets_ = std::move(wider);
    first_bucket_ = first;
}

void Distribution::add(const Moments& moments, std::span<const Bucket> buckets) {
    moments_.sum += moments.sum;
    moments_.sum_of_squares += moments.sum_of_squares;
    moments_.min = std::min(moments_.min, moments.min);
    moments_.max = std::max(moments_.max, moments.max);

    thread_local std::vector<Bucket> merged;
    merged.clear();
    auto old = buckets_.begin();
    for (Bucket bucket : buckets) {
        count_ += bucket.count;
        for (; old != buckets_.end() && old->index < bucket.index; ++old) merged.push_back(*old);
        if (old != buckets_.end() && old->index == bucket.index) bucket.count += old++->count;
        merged.push_back(bucket);
    }
    merged.insert(merged.end(), old, buckets_.end());
    buckets_.assign(merged.begin(), merged.end());
}

void Distribution::add(const Tally& tally) {
    thread_local std::vector<Bucket> buckets;
    buckets.clear();
    for (uint32_t at = 0; at < tally.buckets_.size(); at++)
        if (tally.buckets_[at] > 0) buckets.push_back({tally.first_bucket_ + at, tally.buckets_[at]});
    add(tally.moments_, buckets);
}

void Distribution::add(const trace::Sums::Durations& stored) {
    std::vector<Bucket> buckets;
    buckets.reserve(stored.buckets.size());
    for (const auto& [index, calls] : stored.buckets) buckets.push_back({index, calls});
    add({stored.sum_of_squares, stored.sum, stored.min, stored.max}, buckets);
}

trace::Sums::Durations Distribution::stored() const {
    trace::Sums::Durations stored{
        .sum = sum(), .min = min(), .max = max(), .sum_of_squares = moments_.sum_of_squares};
    for (const Bucket& bucket : buckets_)
        stored.buckets.push_back({static_cast<uint32_t>(bucket.index), bucket.count});
    return stored;
}

double Distribution::deviation() const {
    if (count() < 2) return 0;
    // The squares are moved to the whole part of the mean in integers. In floating point the subtraction
    // would cancel every digit of long, nearly equal durations.
    const __uint128_t centre = sum() / count();
    const __uint128_t around_centre =
        moments_.sum_of_squares - 2 * centre * sum() + centre * centre * count();
    const long double remainder = sum() % count();
    const long double around_mean = static_cast<long double>(around_centre) - remainder * remainder / count();
    return static_cast<double>(std::sqrt(std::max(around_mean, 0.0L) / (count() - 1)));
}

uint64_t Distribution::count_below(uint64_t value) const {
    uint64_t below = 0;
    for (const Bucket& bucket : buckets_) below += bucket.index < bucket_of(value) ? bucket.count : 0;
    return below;
}

uint64_t Distribution::percentile(double percent) const {
    const auto rank = static_cast<uint64_t>(std::ceil(percent * static_cast<double>(count()) / 100));
    if (rank <= 1) return min();
    if (rank >= count()) return max();
    uint64_t seen = 0;
    for (const Bucket& bucket : buckets_) {
        seen += bucket.count;
        if (seen < rank) continue;
        const uint64_t start = bucket_start(bucket.index);
        return std::clamp(start + (bucket_start(bucket.index + 1) - start - 1) / 2, min(), max());
    }
    return max();
}

}  // namespace luge::analysis
