#include "analysis/value_condition.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "support/ascii.h"
#include "support/error.h"
#include "support/name_pattern.h"
#include "support/overloaded.h"
#include "support/text.h"

namespace luge::analysis {
namespace {

using Test = ValueCondition::Test;

constexpr size_t kMostConditions = 32;
constexpr size_t kMostExamples = 5;
constexpr size_t kWidestExample = 40;

// A trace has booleans as numbers, and Luge's tables have commas between groups of three digits.
std::string plain_digits(std::string text) {
    if (text == "true" || text == "false") return text == "true" ? "1" : "0";
    for (size_t end = std::min(text.find('.'), text.size()); end > 4 && text[end - 4] == ','; end -= 4)
        text.erase(end - 4, 1);
    return text;
}

std::optional<long double> number_in(const std::string& text) {
    char* end = nullptr;
    const long double number = std::strtold(text.c_str(), &end);
    return !text.empty() && *end == 0 && !std::isnan(number) ? std::optional(number) : std::nullopt;
}

[[noreturn]] void refuse_unmet(const trace::Trace& trace, const ValueCondition& condition,
                               const std::set<std::string>& examples) {
    throw Error("--where '{}' holds for no call in {}; choose other values, such as {}", condition.text,
                trace.path.string(), fmt::join(examples, ", "));
}

}  // namespace

ValueCondition ValueCondition::parse(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, Test>, 7> kSigns = {{{"==", Test::kEqual},
                                                                          {"!=", Test::kUnequal},
                                                                          {"<=", Test::kAtMost},
                                                                          {">=", Test::kAtLeast},
                                                                          {"=", Test::kEqual},
                                                                          {"<", Test::kLess},
                                                                          {">", Test::kGreater}}};
    for (size_t at = 1; at < text.size(); at++) {
        for (const auto& [sign, test] : kSigns) {
            if (!text.substr(at).starts_with(sign) || text.substr(at - 1).starts_with("->")) continue;
            std::string_view operand = without_spaces_around(text.substr(at + sign.size()));
            // As `luge calls` shows a text.
            if (operand.size() > 1 && (operand[0] == '"' || operand[0] == '\'') &&
                operand.back() == operand[0])
                operand = operand.substr(1, operand.size() - 2);
            ValueCondition condition{std::string(text),
                                     std::string(without_spaces_around(text.substr(0, at))), test,
                                     std::string(operand)};
            const std::string digits = plain_digits(condition.operand);
            condition.number = number_in(digits);
            condition.real = std::strtod(digits.c_str(), nullptr);
            if (test != Test::kEqual && test != Test::kUnequal && !condition.number)
                throw UsageError("--where '{}': a number should come after '{}', and not '{}'", text, sign,
                                 operand);
            return condition;
        }
    }
    throw UsageError(
        "--where '{}' compares nothing: write a value's name and a test, as in 'uri=/api/*' or 'bytes>4096'",
        text);
}

bool ValueCondition::holds_for(const trace::Argument& argument) const {
    using Number = std::optional<long double>;
    if (std::holds_alternative<trace::Unknown>(argument.value)) return false;
    const Number own = std::visit(
        Overloaded{[](int64_t value) { return Number(value); }, [](uint64_t value) { return Number(value); },
                   [](double value) { return Number(value); },
                   [](trace::Address address) { return Number(address.value); },
                   [](const auto&) { return Number(); }},
        argument.value);
    Number given = own ? number : std::nullopt;
    if (given && std::holds_alternative<double>(argument.value)) given = real;
    if (test == Test::kEqual || test == Test::kUnequal)
        return (given ? own == given : glob_matches(operand, trace::value_text(argument))) ==
               (test == Test::kEqual);
    return given && (test == Test::kLess      ? own < given
                     : test == Test::kAtMost  ? own <= given
                     : test == Test::kGreater ? own > given
                                              : own >= given);
}

MatchedCalls::MatchedCalls(const trace::Trace& trace, std::span<const ValueCondition> conditions)
    : all_conditions_((uint64_t{1} << std::min(conditions.size(), kMostConditions)) - 1),
      has_name_(trace.names.size()) {
    if (conditions.size() > kMostConditions)
        throw UsageError("--where can be given at most {} times", kMostConditions);
    std::vector<std::set<std::string>> examples(conditions.size());
    uint64_t met = 0;
    for_each_value(
        trace,
        [&](const CallKey&, std::string_view key) {
            return std::ranges::count(conditions, key, &ValueCondition::key) > 0;
        },
        [&](const CallKey& call, const trace::Argument& argument) {
            for (size_t index = 0; index < conditions.size(); index++) {
                if (conditions[index].key != argument.key) continue;
                if ((met >> index & 1) == 0 && examples[index].size() < kMostExamples)
                    examples[index].insert(
                        shorten_name(printable(trace::value_text(argument)), kWidestExample));
                if (!conditions[index].holds_for(argument)) continue;
                calls_.emplace_back(call, uint64_t{1} << index);
                met |= uint64_t{1} << index;
                has_name_[call.name] = 1;
            }
        });
    for (size_t index = 0; index < conditions.size(); index++) {
        if (examples[index].empty()) refuse_unknown_key(trace, "--where", conditions[index].key);
        if ((met >> index & 1) == 0) refuse_unmet(trace, conditions[index], examples[index]);
    }
    std::ranges::sort(calls_);
}

std::vector<uint32_t> MatchedCalls::outermost_in(const trace::Block& block,
                                                 std::span<const trace::Span> spans) const {
    std::vector<uint32_t> outermost;
    std::vector<std::pair<size_t, uint64_t>>
        callers;  // where each ends among the spans, and what holds within it
    for (uint32_t index = 0; index < spans.size(); index++) {
        const trace::Span& span = spans[index];
        if (has_name_[span.name] == 0) continue;
        while (!callers.empty() && callers.back().first <= index) callers.pop_back();
        uint64_t holding = callers.empty() ? 0 : callers.back().second;
        for (const auto& [call, bit] : std::ranges::equal_range(calls_, CallKey::of(block, span), {},
                                                                &decltype(calls_)::value_type::first))
            holding |= bit;
        callers.emplace_back(index + 1 + span.descendants, holding);
        if (holding != all_conditions_) continue;
        outermost.push_back(index);
        index += span.descendants;
    }
    return outermost;
}

}  // namespace luge::analysis
