// A sleep of `period - elapsed` asks for another length each time, and yet is due at even intervals. A fixed
// delay always asks for the same length, and a back-off is not due at even intervals.
#include "analysis/profile/pace.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/noise.h"

namespace luge::analysis {
namespace {

using trace::Nanos;

constexpr size_t kLeastSleeps = 4;
// The share of intervals that must be even. On a loaded machine, many iterations overrun their period.
constexpr double kShareInStep = 0.55;
// How far from even an interval may be: by a share of the sleep, or by the rounding to milliseconds.
constexpr double kTolerance = 0.02;
constexpr Nanos kMillisecond = 1'000'000;
constexpr double kLeastRoundedNs = 4e6;

Nanos time_of(std::span<const Sleep> sleeps) {
    Nanos sum = 0;
    for (const Sleep& sleep : sleeps) sum += sleep.end - sleep.start;
    return sum;
}

// A sleep may end late but never early, so the smallest values are the least disturbed.
double spread_of_smallest(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 3] - values[values.size() / 20];
}

// A loop counts its period either from when the last sleep was due, or from when it ended.
bool keeps_pace(std::span<const Sleep> sleeps, bool counts_from_end) {
    std::vector<double> intervals;
    std::vector<double> lengths;
    for (size_t index = 1; index < sleeps.size(); index++) {
        const Sleep& last = sleeps[index - 1];
        lengths.push_back(static_cast<double>(sleeps[index].requested_ns));
        intervals.push_back(static_cast<double>(sleeps[index].start - last.start) + lengths.back() -
                            static_cast<double>(counts_from_end ? last.end - last.start : last.requested_ns));
    }
    const double period = median(intervals);
    const double length = median(lengths);
    const bool is_rounded = length >= kLeastRoundedNs && std::ranges::all_of(sleeps, [](const Sleep& sleep) {
                                return sleep.requested_ns % kMillisecond == 0;
                            });
    const double tolerance = std::max(kTolerance * length, is_rounded ? double{kMillisecond} : 0);
    std::vector<double> in_step;
    for (size_t index = 0; index < intervals.size(); index++)
        if (std::abs(intervals[index] - period) <= tolerance) in_step.push_back(lengths[index]);
    return static_cast<double>(in_step.size()) > kShareInStep * static_cast<double>(intervals.size()) &&
           std::ranges::min(in_step) != std::ranges::max(in_step);
}

bool keeps_pace(std::span<const Sleep> sleeps) {
    return sleeps.size() >= kLeastSleeps && (keeps_pace(sleeps, false) || keeps_pace(sleeps, true));
}

// For sleeps until a deadline, which have no requested length: whether their ends vary less than their
// lengths do.
bool ends_evenly(std::span<const Sleep> sleeps) {
    if (sleeps.size() < kLeastSleeps) return false;
    std::vector<double> intervals;
    std::vector<double> lengths;
    for (size_t index = 1; index < sleeps.size(); index++) {
        intervals.push_back(static_cast<double>(sleeps[index].end - sleeps[index - 1].end));
        lengths.push_back(static_cast<double>(sleeps[index].end - sleeps[index].start));
    }
    return 2 * spread_of_smallest(intervals) < spread_of_smallest(lengths);
}

}  // namespace

Nanos paced_time(std::vector<Sleep> sleeps, bool trusts_deadlines) {
    auto has_deadline = [](const Sleep& sleep) { return sleep.requested_ns == 0; };
    std::vector<Sleep> deadlines;
    std::ranges::copy_if(sleeps, std::back_inserter(deadlines), has_deadline);
    std::erase_if(sleeps, has_deadline);
    const Nanos until_deadlines = trusts_deadlines || ends_evenly(deadlines) ? time_of(deadlines) : 0;
    if (keeps_pace(sleeps)) return until_deadlines + time_of(sleeps);

    // The same caller may have a fixed delay as well.
    std::map<Nanos, size_t> counts;
    for (const Sleep& sleep : sleeps) counts[sleep.requested_ns]++;
    if (counts.empty()) return until_deadlines;
    const Nanos commonest =
        std::ranges::max_element(counts, {}, [](auto& count) { return count.second; })->first;
    std::erase_if(sleeps, [&](const Sleep& sleep) { return sleep.requested_ns == commonest; });
    return until_deadlines + (keeps_pace(sleeps) ? time_of(sleeps) : 0);
}

}  // namespace luge::analysis
