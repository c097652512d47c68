#include "analysis/why/common_values.h"

#include <algorithm>
#include <cmath>

namespace luge::analysis {
namespace {

constexpr size_t kMostValues = 5;
constexpr double kLeastShare = 0.15;
constexpr double kLeastRatio = 2;
// For all the values that were tried together.
constexpr double kMostChance = 0.02;
// A bound leaves out this share of the slow calls, which may be slow for another reason.
constexpr double kStrayShare = 0.1;

struct Counts {
    double slow = 0;  // the calls that those picked stand for
    double other = 0;
    int picked_slow = 0;

    void add(const PickedCall& call, bool is_slow) {
        (is_slow ? slow : other) += call.weight;
        picked_slow += is_slow ? 1 : 0;
    }
};

// That as many slow calls have the value, if it had nothing to do with their speed. This is Chernoff's bound.
double chance_of(const Counts& with, const Counts& all) {
    const double expected = (with.slow + with.other) / (all.slow + all.other);
    const double seen = static_cast<double>(with.picked_slow) / all.picked_slow;
    if (seen <= expected) return 1;
    const double rest = seen < 1 ? (1 - seen) * std::log((1 - seen) / (1 - expected)) : 0;
    return std::exp(-all.picked_slow * (seen * std::log(seen / expected) + rest));
}

}  // namespace

PickedValues::PickedValues(const trace::Trace& trace, std::span<const PickedCall> calls)
    : trace_(trace), calls_(calls) {
    for (const PickedCall& call : calls) values_[key_of(call)];
    for_each_value(
        trace, [&](const CallKey& call, std::string_view) { return values_.contains(call); },
        [&](const CallKey& call, const trace::Argument& value) { values_.at(call).push_back(value); });
}

CallKey PickedValues::key_of(const PickedCall& call) const {
    const Stretch& stretch = call.stretch;
    return {stretch.from, stretch.call.value_or(trace::kLostName),
            trace::StackKey::of(trace_.tracks[stretch.track].file, stretch.track, stretch.stack)};
}

std::span<const trace::Argument> PickedValues::of(const PickedCall& call) const {
    const auto found = values_.find(key_of(call));
    return found != values_.end() ? found->second : std::span<const trace::Argument>();
}

std::vector<CommonValue> PickedValues::common_to_slower_than(Nanos bar) const {
    Counts all;
    std::map<std::string, std::pair<CommonValue, Counts>> candidates;
    std::map<std::string, std::vector<const trace::Argument*>> slow_numbers;
    for (const PickedCall& call : calls_) {
        all.add(call, call.duration > bar);
        for (const trace::Argument& value : of(call)) {
            if (std::holds_alternative<trace::Unknown>(value.value) ||
                std::holds_alternative<trace::Address>(value.value))
                continue;
            candidates.try_emplace(trace::arguments_text({&value, 1}), CommonValue{value}, Counts())
                .first->second.second.add(call, call.duration > bar);
            if (call.duration > bar && !std::isnan(trace::value_number(value.value)))
                slow_numbers[value.key].push_back(&value);
        }
    }
    if (all.slow == 0 || all.other == 0) return {};
    auto number_of = [](const trace::Argument* value) { return trace::value_number(value->value); };
    for (auto& [key, numbers] : slow_numbers) {
        std::ranges::sort(numbers, {}, number_of);
        const trace::Argument* bound =
            numbers[static_cast<size_t>(kStrayShare * static_cast<double>(numbers.size()))];
        if (number_of(bound) == number_of(numbers.back())) continue;
        Counts& counts = (candidates[key] = {{*bound, true}, {}}).second;
        for (const PickedCall& call : calls_)
            if (const trace::Argument* own = trace::find_argument(of(call), key);
                own != nullptr && number_of(own) >= number_of(bound))
                counts.add(call, call.duration > bar);
    }

    std::erase_if(candidates, [](const auto& entry) { return entry.second.second.picked_slow < 2; });
    std::vector<CommonValue> common;
    for (auto& [text, candidate] : candidates) {
        auto& [value, counts] = candidate;
        value.slow_share = counts.slow / all.slow;
        value.other_share = counts.other / all.other;
        if (value.slow_share >= std::max(kLeastShare, kLeastRatio * value.other_share) &&
            chance_of(counts, all) * static_cast<double>(candidates.size()) < kMostChance)
            common.push_back(value);
    }
    std::ranges::stable_sort(common, std::greater(),
                             [](const CommonValue& each) { return each.slow_share - each.other_share; });
    common.resize(std::min(common.size(), kMostValues));
    return common;
}

}  // namespace luge::analysis
