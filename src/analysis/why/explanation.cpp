#include "analysis/why/explanation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/why/holders.h"
#include "trace/arguments.h"

namespace luge::analysis {
namespace {

using Type = Cause::Type;

constexpr size_t kTypicalCalls = 200;
constexpr double kTypicalPercentile = 90;
// A slow call takes twice the median, and more than an interrupt adds to it.
constexpr Nanos kLeastExtraNs = 5000;
// The bar is raised while more calls than this are over it, and those that stay have most of the extra time.
constexpr double kFewCalls = 100;
constexpr double kKeptShare = 0.8;
constexpr size_t kOutliers = 3;  // which count for no more than the next, so that they cannot hide it
constexpr uint64_t kPartsOfASlowCall = 200;

// Up to two digits; or, if `coarsely`, to the next of 1, 2, 5, 10 and so on.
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

// What calls have in common, if they have one cause. A port or an address differs from call to call.
auto key_of(const Cause& cause) {
    const std::vector<trace::Argument> arguments = trace::read_arguments(cause.longest.arguments);
    std::string object;
    for (std::string_view key : {trace::kObjectNameKey, trace::kPathKey, trace::kPeerKey}) {
        if (const trace::Argument* found = trace::find_argument(arguments, key))
            object = trace::value_text(*found);
    }
    if (object.find(':') != std::string::npos && !object.starts_with('/')) object.resize(object.rfind(':'));
    const std::vector<NameId> holders_path =
        cause.holder_was_preempted ? std::vector<NameId>() : cause.holders_path;
    return std::tuple(cause.type, cause.is_located, cause.subject, cause.callers, object, holders_path,
                      cause.holder_was_preempted);
}

std::vector<CauseGroup> group(std::span<const PickedCall> calls, std::span<const Cause> causes,
                              Nanos median) {
    std::map<std::pair<decltype(key_of({})), bool>, std::vector<size_t>> members;
    for (size_t index = 0; index < calls.size(); index++) {
        const bool is_apart = calls[index].is_sighted && causes[index].type == Type::kUnexplained;
        members[{key_of(causes[index]), is_apart}].push_back(index);
    }
    std::vector<CauseGroup> groups;
    for (auto& [key, indexes] : members) {
        std::ranges::sort(indexes, {}, [&](size_t index) {
            return std::pair(calls[index].duration, calls[index].stretch.from);
        });
        CauseGroup& added = groups.emplace_back();
        for (size_t index : indexes) {
            added.calls += calls[index].weight;
            added.is_estimated |= calls[index].weight > 1;
            added.total_extra_ns += calls[index].weight * static_cast<double>(calls[index].duration - median);
            const std::optional<trace::TrackId> holder = causes[index].holder;
            if (holder && std::ranges::count(added.holders, *holder) == 0) added.holders.push_back(*holder);
        }
        double seen = 0;
        const size_t middle = *std::ranges::find_if(
            indexes, [&](size_t index) { return (seen += calls[index].weight) >= added.calls / 2; });
        added.cause = causes[middle];
        added.example = calls[middle];
        added.median_extra_ns = calls[middle].duration - median;
    }
    std::ranges::stable_sort(groups, {}, [](const CauseGroup& each) {
        return std::pair(each.cause.type >= Type::kPreempted, -each.total_extra_ns);
    });
    return groups;
}

Nanos median_of(const Distribution& durations) {
    return durations.count() > 0 ? static_cast<Nanos>(durations.percentile(50)) : 0;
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
    const trace::Trace& trace = selection.trace();
    const Nanos median = median_of(picked.durations);
    Explanation explanation{
        .name = static_cast<NameId>(std::ranges::find(marked_names, 1) - marked_names.begin()),
        .durations = picked.durations,
        .counted_calls = picked.untimed_calls,
        .slow_from = slow_from > median ? *slow_from : choose_bar(picked.timed, median)};
    std::vector<uint64_t> counted = selection.counted_calls();
    for (NameId name = 0; name < counted.size(); name++)
        explanation.counted_calls += marked_names[name] != 0 ? counted[name] : 0;

    std::vector<PickedCall> slow = picked.timed;
    slow.insert(slow.end(), picked.sighted.begin(), picked.sighted.end());
    if (only != nullptr) slow = {*only};
    // A raised bar keeps a list short, which is no reason to leave one call unexplained.
    if (only != nullptr && !slow_from) explanation.slow_from = lowest_bar(median);
    std::erase_if(slow, [&](const PickedCall& call) { return call.duration <= explanation.slow_from; });
    if (slow.empty()) return explanation;

    StretchRequest request;
    std::vector<Stretch> stretches;
    for (const PickedCall& call : slow) {
        stretches.push_back(call.stretch);
        request.release_windows.add(call.stretch.from, call.stretch.to);
        explanation.slow_calls += call.weight;
        explanation.sighted_calls += call.is_sighted;
    }
    request.release_windows.merge();
    const Nanos typical_until =
        picked.timed.empty()
            ? 0
            : std::min(explanation.slow_from,
                       static_cast<Nanos>(picked.durations.percentile(kTypicalPercentile) * 33 / 32));
    for (const PickedCall& call : picked.timed)
        if (call.duration <= typical_until && stretches.size() < slow.size() + kTypicalCalls)
            stretches.push_back(call.stretch);

    TypicalCalls typical(trace, std::move(counted), picked.durations.count() + explanation.counted_calls);
    std::vector<StretchProfile> profiles(slow.size());
    std::vector<Release> releases;
    request.stretches = stretches;
    request.releases = &releases;
    request.take = [&](size_t index, const StretchProfile& profile) {
        if (index >= slow.size()) return typical.add(profile);
        profiles[index] = profile.without_shorter_than(slow[index].duration / kPartsOfASlowCall);
    };
    const Selection everything(trace, {}, Selection::Ends::kEverywhere);
    read_stretches(everything, request);

    std::vector<Cause> causes(slow.size());
    for (size_t index = 0; index < slow.size(); index++)
        causes[index] =
            typical.cause_of(profiles[index], slow[index].stretch.call.value_or(explanation.name));
    find_holders(everything, releases, causes);
    explanation.groups = group(slow, causes, median);
    return explanation;
}

std::optional<SideBySide> beside_median(const Selection& selection, std::span<const uint8_t> marked_names,
                                        Nanos start) {
    const PickedCalls picked = pick_calls(selection, marked_names, start);
    if (!picked.wanted) return std::nullopt;
    const Nanos median = median_of(picked.durations);
    SideBySide pair{*picked.wanted, std::ranges::min(picked.timed, {}, [&](const PickedCall& call) {
                        return std::abs(call.duration - median);
                    })};
    const Stretch stretches[] = {pair.wanted.stretch, pair.median.stretch};
    read_stretches(Selection(selection.trace(), {}, Selection::Ends::kEverywhere),
                   {.stretches = stretches, .take = [&](size_t index, StretchProfile profile) {
                        pair.profiles[index] = std::move(profile);
                    }});
    return pair;
}

}  // namespace luge::analysis
