#include "cli/diff/verdicts.h"

#include <algorithm>
#include <array>

#include "cli/messages.h"
#include "support/ascii.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::Excess;
using analysis::Measure;

// In the order of Measure.
constexpr std::array<std::string_view, 8> kMeasures = {"cpu",  "work",  "p99",   "calls",
                                                       "peak", "leaks", "bytes", "allocations"};
constexpr std::array<std::string_view, 8> kMeasureWords = {
    "CPU time", "work", "p99", "calls", "bytes at the peak", "leaks", "allocated bytes", "allocations"};
constexpr size_t kMostTold = 10;

// Parses from the end, since a C++ name has colons and angle brackets of its own.
analysis::Gate parse_gate(const std::string& text) {
    const size_t sign = text.rfind('>');
    const size_t colon = text.rfind(':', sign);
    auto refuse = [&] {
        return UsageError(
            "--fail-if: '{}' is not a gate: write one such as 'parse*:cpu>10%', in quotes, which keep "
            "the shell from taking the >",
            text);
    };
    if (sign == std::string::npos || colon == 0) throw refuse();
    auto trimmed = [&](size_t from, size_t to) {
        for (; from < to && text[from] == ' '; from++) {
        }
        for (; from < to && text[to - 1] == ' '; to--) {
        }
        return text.substr(from, to - from);
    };
    const std::string word = trimmed(colon + 1, sign);
    const auto* const measure = std::ranges::find(kMeasures, lower_case(word));
    // A measure of the heap needs no glob, and is then of the whole run.
    if (colon == std::string::npos &&
        (measure == kMeasures.end() || measure < &kMeasures[static_cast<size_t>(Measure::kPeak)]))
        throw refuse();
    if (measure == kMeasures.end())
        throw UsageError("--fail-if: '{}' in '{}' is no measure: choose one of {}", word, text,
                         fmt::join(kMeasures, ", "));
    // `calls>100` would read as a number of calls.
    const std::string limit = trimmed(sign + 1, text.size());
    if (!limit.ends_with('%') && limit != "0")
        throw UsageError("--fail-if: '{}' in '{}' is not a percentage: write the growth allowed, such as 10%",
                         limit, text);
    const Arguments percent{.given = {{"--fail-if", {limit}}}};
    return {text.substr(0, colon != std::string::npos ? colon : 0),
            static_cast<Measure>(measure - kMeasures.begin()), *parse_percent_option(percent, "--fail-if")};
}

std::optional<double> percent_of(const Excess& excess) {
    const double old_value = excess.values.old_value;
    return old_value > 0 ? std::optional(100 * excess.values.change() / old_value) : std::nullopt;
}

}  // namespace

Verdicts::Verdicts(const Arguments& arguments) {
    if (const std::optional<double> percent = parse_percent_option(arguments, "--fail-over")) {
        verdicts_.push_back({.text = fmt::format("--fail-over {}%", *percent),
                             .gate = {.measure = Measure::kWork, .percent = *percent},
                             .is_of_whole = true});
    }
    for (const std::string& text : arguments.values("--fail-if")) {
        const analysis::Gate gate = parse_gate(text);
        verdicts_.push_back({fmt::format("--fail-if '{}'", text), gate, gate.glob.empty()});
    }
}

void Verdicts::judge(const analysis::ComparedRuns& runs, const analysis::Comparison& comparison) {
    names_ = runs.names().shared;
    for (Verdict& verdict : verdicts_) {
        if (verdict.gate.measure >= Measure::kPeak) continue;
        const analysis::OldAndNew whole = comparison.whole_ns;
        if (!verdict.is_of_whole)
            verdict.result = analysis::check_gate(runs, verdict.gate);
        else if (whole.change() > whole.old_value * verdict.gate.percent / 100)
            verdict.result.excesses.push_back({.values = whole, .noise = comparison.least_whole_change_ns()});
    }
}

bool Verdicts::needs_heap() const {
    return std::ranges::any_of(verdicts_,
                               [](const Verdict& verdict) { return verdict.gate.measure >= Measure::kPeak; });
}

void Verdicts::judge(const analysis::HeapComparison& heap) {
    allocating_ = heap.functions;
    for (Verdict& verdict : verdicts_)
        if (verdict.gate.measure >= Measure::kPeak) verdict.result = analysis::check_gate(heap, verdict.gate);
}

const std::string& Verdicts::name_of(const Verdict& verdict, const Excess& excess) const {
    return verdict.gate.measure >= Measure::kPeak ? allocating_[excess.name].name
                                                  : names_[excess.name].name.text;
}

bool Verdicts::any_fails() const {
    return std::ranges::any_of(verdicts_, [](const Verdict& verdict) { return verdict.result.fails(); });
}

Json Verdicts::json() const {
    std::vector<Json> gates;
    for (const Verdict& verdict : verdicts_) {
        std::vector<Json> over;
        over.reserve(verdict.result.excesses.size());
        for (const Excess& excess : verdict.result.excesses) {
            over.push_back(
                Json::object({{"name", verdict.is_of_whole ? Json() : Json(name_of(verdict, excess))},
                              {"old", std::llround(excess.values.old_value)},
                              {"new", std::llround(excess.values.new_value)},
                              {"change_percent", percent_of(excess)},
                              {"noise", std::llround(excess.noise)},
                              {"failed", excess.fails()}}));
        }
        gates.push_back(Json::object({{"glob", Json::if_known(verdict.gate.glob)},
                                      {"measure", kMeasures[static_cast<size_t>(verdict.gate.measure)]},
                                      {"limit_percent", verdict.gate.percent},
                                      {"names", verdict.is_of_whole ? Json() : Json(verdict.result.names)},
                                      {"failed", verdict.result.fails()},
                                      {"over", over}}));
    }
    return gates;
}

std::string Verdicts::describe(const Verdict& verdict, const Excess& excess) const {
    auto text = [&](double value) {
        const Measure measure = verdict.gate.measure;
        if (measure == Measure::kCalls || measure == Measure::kAllocations)
            return format_count(std::llround(value));
        return measure >= Measure::kPeak ? format_size(std::llround(value)) : format_duration(value);
    };
    const std::optional<double> percent = percent_of(excess);
    return fmt::format(
        "the {} of {} went from {} to {}{}", kMeasureWords[static_cast<size_t>(verdict.gate.measure)],
        verdict.is_of_whole ? "the whole run" : name_of(verdict, excess), text(excess.values.old_value),
        text(excess.values.new_value),
        percent
            ? fmt::format(*percent < 0.1 ? fmt::runtime(", {:+.1g}%") : fmt::runtime(", {:+.1f}%"), *percent)
            : "");
}

void Verdicts::tell_excesses() const {
    for (const Verdict& verdict : verdicts_) {
        const std::vector<Excess>& excesses = verdict.result.excesses;
        const size_t failures = std::ranges::count_if(excesses, &Excess::fails);
        for (const Excess& excess : std::span(excesses).first(std::min(failures, kMostTold)))
            tell(fmt::format("{} fails: {}", verdict.text, describe(verdict, excess)));
        if (failures > kMostTold)
            tell(fmt::format("{} fails for {}; --format json lists them", verdict.text,
                             format_count(failures - kMostTold, "more name")));
        if (failures == 0 && !excesses.empty()) {
            warn(fmt::format("{}, which is over {} but within the noise; more runs would settle it",
                             describe(verdict, excesses.front()), verdict.text));
        }
    }
}

}  // namespace luge::cli
