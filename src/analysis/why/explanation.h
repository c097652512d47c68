// Why the slow calls of a name were slow: which calls count as slow, and their causes in groups.
#pragma once

#include "analysis/why/call_picker.h"
#include "analysis/why/causes.h"

namespace luge::analysis {

struct CauseGroup {
    Cause cause;  // of the example, whose extra time is the group's median
    PickedCall example;
    double calls = 0;
    bool is_estimated = false;  // from a random part of them
    Nanos median_extra_ns = 0;  // over the median call, like the sum
    double total_extra_ns = 0;
    std::vector<trace::TrackId> holders;
};

struct Explanation {
    NameId name = 0;
    Distribution durations;
    uint64_t counted_calls = 0;
    uint64_t sighted_calls = 0;  // slow ones among those
    Nanos slow_from = 0;
    double slow_calls = 0;
    std::vector<CauseGroup> groups;  // the program's own first, and then by their extra time
};

inline bool can_be_explained(const trace::Name& name) {
    return name.role == trace::Role::kCall && name.kind != trace::Kind::kSample &&
           name.kind != trace::Kind::kSched;
}

// The marked names are taken as one. The selection must know ends everywhere.
Explanation explain_slow_calls(const Selection& selection, std::span<const uint8_t> marked_names,
                               std::optional<Nanos> slow_from);

// The same from calls that were picked before. If `only` is given, that call alone is explained, if it is
// slow.
Explanation explain_slow_calls(const Selection& selection, std::span<const uint8_t> marked_names,
                               std::optional<Nanos> slow_from, const PickedCalls& picked,
                               const PickedCall* only = nullptr);

struct SideBySide {
    PickedCall wanted;
    PickedCall median;
    std::array<StretchProfile, 2> profiles;  // in that order
};

// Nothing if no call starts at that time.
std::optional<SideBySide> beside_median(const Selection& selection, std::span<const uint8_t> marked_names,
                                        Nanos start);

}  // namespace luge::analysis
