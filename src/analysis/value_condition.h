// What --where takes, and which calls pass it.
#pragma once

#include <span>

#include "analysis/call_values.h"

namespace luge::analysis {

struct ValueCondition {
    enum class Test : uint8_t { kEqual, kUnequal, kLess, kAtMost, kGreater, kAtLeast };

    std::string text;  // as it was typed
    std::string key;
    Test test = Test::kEqual;
    std::string operand;  // a number or a glob
    // If it is a number: in a type that has every 64-bit integer exactly, and as a program's `double` has it.
    std::optional<long double> number;
    double real = 0;

    // Takes `KEY=GLOB`, `KEY>NUMBER` and the like. Throws a UsageError.
    static ValueCondition parse(std::string_view text);
    bool holds_for(const trace::Argument& argument) const;
};

// The calls in which all conditions hold: each for the call itself, or for one of its callers.
class MatchedCalls {
public:
    // Reads the whole trace. Throws an Error if a condition holds for no call.
    MatchedCalls(const trace::Trace& trace, std::span<const ValueCondition> conditions);

    // The indexes of the outermost of them among a block's spans.
    std::vector<uint32_t> outermost_in(const trace::Block& block, std::span<const trace::Span> spans) const;

private:
    uint64_t all_conditions_;
    std::vector<std::pair<CallKey, uint64_t>> calls_;  // sorted; with a bit for each condition that holds
    std::vector<uint8_t> has_name_;
};

}  // namespace luge::analysis
