#include "analysis/why/explanation.h"

#include <algorithm>
#include <cmath>

#include "analysis/why/holders.h"

namespace luge::analysis {
namespace {

constexpr size_t kTypicalCalls = 200;
constexpr double kTypicalPercentile = 90;
// A slow call takes twice the median, and more than an interrupt adds to it.
constexpr Nanos kLeastExtraNs = 5000;
// The *bar* is the duration above which a call is slow. It is raised while more than kFewCalls are over it,
// as long as those that stay over it have kKeptShare of the extra time.
constexpr double kFewCalls = 100;
constexpr double kKeptShare = 0.8;
constexpr size_t kOutliers = 3;  // the longest calls, which are capped so that they hide no others
constexpr Nanos kPartsOfASlowCall = 200;

// Rounds up to two significant digits; or, if `coarsely`, to the next of 1, 2, 5, 10 and so on.
Nanos rounded_up(Nanos time, bool coarsely) {
    Nanos unit = 1;
    while (time / unit >= (coarsely ? 10 : 100)) unit *= 10;
    if (!coarsely) return (time + unit - 1) / unit * unit;
    return (time < 2 * unit ? 2 : time < 5 * unit ? 5 : 10) * unit;
}

Nanos lowest_bar(Nanos median) { return rounded_up(std::max(2 * median, median + kLeastExtraNs), false); }

Nanos choose_bar(std::span<const PickedCall> calls, Nanos median) {
    std::vector<Nanos> longest(calls.size());
    std::ranges::transform(calls, longest.begin(), &PickedCall::duration);
    std::ranges::sort(longest, std::greater());
    const Nanos cap = longest.empty() ? 0 : longest[std::min(kOutliers, longest.size() - 1)];
    auto over = [&](Nanos bar) {
        std::pair<double, double> count_and_extra;
        for (const PickedCall& call : calls) {
            if (call.duration <= bar) continue;
            count_and_extra.first += call.weight;
            count_and_extra.second +=
                call.weight * static_cast<double>(std::min(call.duration, cap) - median);
        }
        return count_and_extra;
    };
    Nanos bar = lowest_bar(median);
    const double all_extra = over(bar).second;
    while (over(bar).first > kFewCalls && over(rounded_up(bar, true)).second >= kKeptShare * all_extra)
        bar = rounded_up(bar, true);
    return bar;
}

// Interrupts take a few percent of the time, so they cannot be why a good part of it goes to short delays.
bool are_short_delays_common(std::span<const PickedCall> slow, std::span<const StretchProfile> profiles,
                             Nanos median, uint64_t all_calls) {
    constexpr double kLeastShare = 0.3;
    constexpr double kLeastCalls = 20;
    double calls = 0;
    double delays_ns = 0;
    for (size_t index = 0; index < slow.size(); index++) {
        const Nanos extra_ns = profiles[index].tree[StretchProfile::kRoot].total.work_ns - median;
        if (extra_ns < std::max(median, kLeastExtraNs) || extra_ns >= kLeastLocatedNs) continue;
        calls += slow[index].weight;
        delays_ns += slow[index].weight * static_cast<double>(extra_ns);
    }
    return calls >= kLeastCalls && delays_ns >= kLeastShare * (delays_ns + static_cast<double>(all_calls) *
                                                                               static_cast<double>(median));
}

}  // namespace

Explanation explain_slow_calls(const Selection& selection, std::span<const uint8_t> marked_names,
                               std::optional<Nanos> slow_from) {
    return explain_slow_calls(selection, marked_names, slow_from,
                              pick_calls(selection, marked_names, std::nullopt));
}

Explanation explain_slow_calls(const Selection& selection, std::span<const uint8_t> marked_names,
                               std::optional<Nanos> slow_from, const PickedCalls& picked,
                               const PickedCall* only) {
    const Evidence& evidence = *picked.evidence;
    const Nanos median = picked.median_ns();
    Explanation explanation{
        .name = static_cast<NameId>(std::ranges::find(marked_names, 1) - marked_names.begin()),
        .durations = picked.durations,
        .timed_calls = picked.timed_calls,
        .counted_calls = picked.calls_in_flight,
        .inner_calls = picked.inner_calls,
        .slow_from = slow_from > median ? *slow_from : choose_bar(picked.timed, median)};
    const std::vector<uint64_t> counted = selection.counted_calls();
    for (NameId name = 0; name < counted.size(); name++)
        explanation.counted_calls += marked_names[name] != 0 ? counted[name] : 0;

    std::vector<PickedCall> slow = picked.timed;
    slow.insert(slow.end(), picked.untimed.begin(), picked.untimed.end());
    if (only != nullptr) slow = {*only};
    // A raised bar keeps a list short, which is no reason to leave one call unexplained.
    if (only != nullptr && !slow_from) explanation.slow_from = lowest_bar(median);
    std::erase_if(slow, [&](const PickedCall& call) { return call.duration <= explanation.slow_from; });
    if (slow.empty()) return explanation;

    StretchRequest request;
    std::vector<Stretch> stretches;
    for (const PickedCall& call : slow) {
        stretches.push_back(call.stretch);
        request.release_ranges.add(call.stretch.from, call.stretch.to);
    }
    request.release_ranges.merge();
    const Nanos typical_until =
        picked.timed.empty()
            ? 0
            : std::min(explanation.slow_from,
                       static_cast<Nanos>(picked.durations.percentile(kTypicalPercentile) * 33 / 32));
    for (const PickedCall& call : picked.timed)
        if (call.duration <= typical_until && stretches.size() < slow.size() + kTypicalCalls)
            stretches.push_back(call.stretch);

    TypicalCalls typical(evidence, picked.timed_calls + explanation.counted_calls);
    std::vector<StretchProfile> profiles(slow.size());
    std::vector<Release> releases;
    request.stretches = stretches;
    request.releases = &releases;
    request.take = [&](size_t index, const StretchProfile& profile) {
        if (index >= slow.size()) return typical.add(profile);
        profiles[index] = profile.without_shorter_than(
            profile.tree[StretchProfile::kRoot].total.program_ns() / kPartsOfASlowCall);
    };
    read_stretches(evidence, request);

    const bool trusts_short_delays =
        are_short_delays_common(slow, profiles, median, picked.timed_calls + explanation.counted_calls);
    std::vector<Cause> causes(slow.size());
    for (size_t index = 0; index < slow.size(); index++)
        causes[index] = cause_of(evidence, typical, profiles[index], trusts_short_delays);
    find_holders(evidence, releases, causes);
    explanation.groups = group_by_cause(evidence, explanation.name, slow, causes, median);
    for (const CauseGroup& group : explanation.groups) explanation.slow_calls += group.calls;
    return explanation;
}

}  // namespace luge::analysis
