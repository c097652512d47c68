// Where the time went, by name.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/distribution.h"
#include "analysis/selection.h"

namespace luge::analysis {

struct NameStatistics {
    NameId name = 0;
    uint64_t calls = 0;  // timed or not
    // These three include an estimate for the counted calls.
    uint64_t total_ns = 0;  // a recursive call counts once
    uint64_t self_ns = 0;
    uint64_t summed_ns = 0;  // every call's duration in full
    uint64_t calls_in_sum = 0;
    uint64_t counted_self_ns = 0;  // that estimate's part of self_ns
    Distribution durations;        // of the timed calls

    uint64_t timed_calls() const { return durations.count(); }
    bool estimated() const { return timed_calls() < calls; }
    // False if it was only ever counted.
    bool has_times() const { return timed_calls() > 0 || total_ns > 0 || calls == 0; }
    // Needs a timed call.
    double mean_ns() const { return static_cast<double>(summed_ns) / static_cast<double>(calls_in_sum); }
};

struct Statistics {
    std::vector<NameStatistics> rows;     // by name id
    uint64_t traced_ns = 0;               // during which the chosen threads were in any call, summed
    uint64_t counted_calls_left_out = 0;  // because the filter looks at what they lack
};

Statistics compute_statistics(const Selection& selection);

}  // namespace luge::analysis
