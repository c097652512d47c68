// The durations of calls, grouped by one of their values.
#pragma once

#include "analysis/statistics.h"

namespace luge::analysis {

// Times are without Luge's own part, as in the statistics by name.
struct ValueGroup {
    NameId name = 0;
    std::optional<trace::Argument> value;  // nothing for the calls of the name that lack it
    uint64_t calls = 0;
    uint64_t total_ns = 0;
    uint64_t mean_ns = 0;
    uint64_t min_ns = 0;
    uint64_t p50_ns = 0;
    uint64_t p99_ns = 0;
    uint64_t max_ns = 0;
};

enum class Literals : uint8_t { kKept, kReplaced };

// `select * from t where id = ?`: the text with a question mark for each number and quoted string.
std::string without_literals(std::string_view text);

// The selection must know ends everywhere. Throws an Error if no call has the key, or it has too many values.
std::vector<ValueGroup> group_by_value(const Selection& selection, const std::string& key, Literals literals);

}  // namespace luge::analysis
