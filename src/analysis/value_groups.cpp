#include "analysis/value_groups.h"

#include <algorithm>
#include <cctype>

#include "analysis/block_names.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/units.h"

namespace luge::analysis {
namespace {

constexpr size_t kMostValues = 1'000'000;
constexpr uint32_t kNoValue = UINT32_MAX;

bool is_in_word(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$';
}

using GroupKey = std::pair<NameId, uint32_t>;  // with the number of a value
using CallValue = std::pair<CallKey, uint32_t>;

// `calls` is sorted, and `has_values` marks their names.
std::map<GroupKey, Distribution> tally_calls(const Selection& selection, std::span<const CallValue> calls,
                                             std::span<const uint8_t> has_values) {
    BlockNames names(selection.trace());
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(selection.trace());
    std::vector<std::map<GroupKey, Tally>> tallies(readers.size());
    Progress progress("Grouping the calls", selection.blocks().size());
    parallel_for(selection.blocks().size(), [&](size_t index, unsigned worker) {
        const trace::Block& block = *selection.blocks()[index];
        progress.add(1);
        if (!names.has(block, has_values, readers[worker])) return;
        for (const trace::Span& span : selection.read(readers[worker], block)) {
            if (has_values[span.name] == 0 || !span.selected || !span.begins_call || !span.has_duration())
                continue;
            // A phase may be annotated twice, and the latest value holds.
            const auto own = std::ranges::equal_range(calls, CallKey::of(block, span), {}, &CallValue::first);
            tallies[worker][{span.name, own.empty() ? kNoValue : own.back().second}].add(span.duration());
        }
    });
    names.save();
    std::map<GroupKey, Distribution> durations;
    for (std::map<GroupKey, Tally>& of_worker : tallies)
        for (const auto& [group, tally] : std::exchange(of_worker, {})) durations[group].add(tally);
    return durations;
}

}  // namespace

std::string without_literals(std::string_view text) {
    std::string shape;
    for (size_t at = 0; at < text.size();) {
        const bool is_digit = std::isdigit(static_cast<unsigned char>(text[at])) != 0;
        size_t end = at + 1;
        if (text[at] == '\'') {
            // Two quotes in a row stand for one.
            do end = std::min(text.find('\'', end), text.size() - 1) + 1;
            while (end < text.size() && text[end] == '\'' && ++end < text.size());
        } else if (is_in_word(text[at])) {
            while (end < text.size() &&
                   (is_in_word(text[end]) || (is_digit && text[end] == '.' && end + 1 < text.size() &&
                                              std::isdigit(static_cast<unsigned char>(text[end + 1])) != 0)))
                end++;
        }
        const bool has_sign =
            is_digit && shape.ends_with('-') &&
            (shape.size() == 1 || std::string_view(" (,=").find(shape.end()[-2]) != std::string_view::npos);
        if (has_sign) shape.pop_back();
        shape += is_digit || text[at] == '\'' ? "?" : text.substr(at, end - at);
        at = end;
    }
    return shape;
}

std::vector<ValueGroup> group_by_value(const Selection& selection, const std::string& key,
                                       Literals literals) {
    const trace::Trace& trace = selection.trace();
    std::vector<trace::Argument> values;
    std::unordered_map<std::string, uint32_t> numbers;
    std::vector<CallValue> calls;
    std::vector<uint8_t> has_values(trace.names.size());
    for_each_value(
        trace,
        [&](const CallKey& call, std::string_view other) {
            return other == key && selection.has_name(call.name);
        },
        [&](const CallKey& call, trace::Argument value) {
            if (auto* text = std::get_if<std::string>(&value.value);
                text != nullptr && literals == Literals::kReplaced) {
                *text = without_literals(*text);
                if (value.cut_from != 0) value.cut_from = trace::kUnknownSize;
            }
            const auto [known, is_new] =
                numbers.try_emplace(trace::arguments_text({&value, 1}), values.size());
            if (is_new) values.push_back(std::move(value));
            if (values.size() > kMostValues)
                throw Error(
                    "'{}' has over {} different values; choose fewer calls with --only, or add "
                    "--ignore-literals",
                    key, format_count(kMostValues));
            calls.emplace_back(call, known->second);
            has_values[call.name] = 1;
        });
    if (values.empty() && !selection.filter().chooses_names()) refuse_unknown_key(trace, "--by", key);
    if (values.empty()) throw Error("--by: none of the chosen calls has a value '{}'", key);
    std::ranges::stable_sort(calls, {}, &CallValue::first);

    const std::map<GroupKey, Distribution> tallies = tally_calls(selection, calls, has_values);

    // The profile knows which part of a name's durations is Luge's own.
    const Statistics statistics = compute_statistics(selection);
    std::vector<ValueGroup> groups;
    groups.reserve(tallies.size());
    for (const auto& [group, durations] : tallies) {
        const auto whole = std::ranges::lower_bound(statistics.rows, group.first, {}, &NameStatistics::name);
        auto untraced = [&](auto time_ns) {
            const auto measured = static_cast<double>(time_ns);
            return whole != statistics.rows.end() ? whole->untraced(measured) : measured;
        };
        auto rounded = [](double time_ns) { return static_cast<uint64_t>(std::llround(time_ns)); };
        const double mean_ns = untraced(durations.mean());
        groups.push_back(
            {group.first, group.second != kNoValue ? std::optional(values[group.second]) : std::nullopt,
             durations.count(), rounded(mean_ns * static_cast<double>(durations.count())), rounded(mean_ns),
             rounded(untraced(durations.min())), rounded(untraced(durations.percentile(50))),
             rounded(untraced(durations.percentile(99))), rounded(untraced(durations.max()))});
    }
    return groups;
}

}  // namespace luge::analysis
