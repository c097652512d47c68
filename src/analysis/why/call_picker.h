// Measures all calls of some names, and picks a bounded number to look at closely.
//
// Calls are picked at random within each doubling of their duration. So where they are few, as slow ones are,
// all are picked.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "analysis/distribution.h"
#include "analysis/why/stretch_profile.h"

namespace luge::analysis {

struct Evidence;

struct PickedCall {
    Stretch stretch;
    Nanos duration = 0;
    double weight = 1;         // how many timed calls it stands for
    uint64_t chosen_from = 1;  // how many calls of a demoted function each timed one stands for

    // A call that is not timed is the part of a counted call that was seen.
    bool is_timed() const { return stretch.call.has_value(); }
};

struct PickedCalls {
    std::shared_ptr<const Evidence> evidence;
    uint64_t timed_calls = 0;       // the outermost ones
    uint64_t inner_calls = 0;       // timed ones that lie inside another, and are explained as a part of it
    uint64_t calls_in_flight = 0;   // that were open when their function was demoted
    Distribution durations;         // a timed call counts for all that it was chosen from
    std::vector<PickedCall> timed;  // in a random order that is the same every time
    std::vector<PickedCall> untimed;
    std::optional<PickedCall> wanted;

    Nanos median_ns() const { return timed_calls > 0 ? static_cast<Nanos>(durations.percentile(50)) : 0; }
};

// The selection must know ends everywhere. The longest call that starts at `wanted_start` is picked too.
PickedCalls pick_calls(const Selection& selection, std::span<const uint8_t> marked_names,
                       std::optional<Nanos> wanted_start);

}  // namespace luge::analysis
