// Why the slow calls of a name were slow: which calls count as slow, and their causes in groups.
#pragma once

#include "analysis/why/groups.h"

namespace luge::analysis {

struct Explanation {
    NameId name = 0;
    Distribution durations;
    uint64_t timed_calls = 0;
    uint64_t counted_calls = 0;
    uint64_t inner_calls = 0;  // see PickedCalls
    Nanos slow_from = 0;
    double slow_calls = 0;
    std::vector<CauseGroup> groups;

    uint64_t all_calls() const { return timed_calls + counted_calls + inner_calls; }
};

inline bool can_be_explained(const trace::Name& name) {
    return name.role == trace::Role::kCall && name.kind != trace::Kind::kSample &&
           name.kind != trace::Kind::kSched;
}

// The marked names are taken as one. The selection must know ends everywhere.
Explanation explain_slow_calls(const Selection& selection, std::span<const uint8_t> marked_names,
                               std::optional<Nanos> slow_from);

// Explains calls that pick_calls() has already picked. If `only` is given, that call alone is explained, if
// it is slow.
Explanation explain_slow_calls(const Selection& selection, std::span<const uint8_t> marked_names,
                               std::optional<Nanos> slow_from, const PickedCalls& picked,
                               const PickedCall* only = nullptr);

}  // namespace luge::analysis
