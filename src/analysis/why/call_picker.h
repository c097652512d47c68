// Measures all calls of some names, and picks a bounded number to look at closely.
//
// Calls are picked at random within each doubling of their duration. So where they are few, as slow ones are,
// all are picked.
#pragma once

#include <optional>
#include <vector>

#include "analysis/distribution.h"
#include "analysis/why/stretches.h"

namespace luge::analysis {

struct PickedCall {
    Stretch stretch;
    Nanos duration = 0;
    double weight = 1;        // how many calls it stands for
    bool is_sighted = false;  // a counted call, of which the recorder saw this much
};

struct PickedCalls {
    uint64_t untimed_calls = 0;     // in flight when their function was demoted
    Distribution durations;         // of the timed calls; one that lies inside another is not among them
    std::vector<PickedCall> timed;  // in a random order that is the same every time
    std::vector<PickedCall> sighted;
    std::optional<PickedCall> wanted;
};

// The selection must know ends everywhere. The longest call that starts at `wanted_start` is picked too.
PickedCalls pick_calls(const Selection& selection, std::span<const uint8_t> marked_names,
                       std::optional<Nanos> wanted_start);

}  // namespace luge::analysis
