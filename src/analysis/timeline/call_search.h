// Finds the next or the previous call of some names, skipping the leaves that cannot have one.
#pragma once

#include <optional>
#include <vector>

#include "analysis/timeline/index.h"

namespace luge::analysis::timeline {

// A call's position in the order in which a search goes through calls.
struct Position {
    Nanos start = INT64_MIN;
    TrackId track = 0;
    uint32_t depth = 0;

    auto operator<=>(const Position&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Search {
    std::vector<uint8_t> marked_names;
    std::vector<bool> tracks;
    Nanos least_duration = 0;
    Nanos most_duration = INT64_MAX;
    Nanos from = INT64_MIN;  // the call must start in [from, to)
    Nanos to = INT64_MAX;
    Position beyond;
    bool is_backward = false;
};

// Enough to tell a call from all others.
struct CallKey {
    RowId row;
    Nanos time = 0;  // within the call
    NameId name = 0;
};

std::optional<CallKey> find_call(const Index& index, const Search& search);

}  // namespace luge::analysis::timeline
