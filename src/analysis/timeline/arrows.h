// The arrows of a viewport: between the points of a flow, and from a call to the end of the wait that it
// ended.
#pragma once

#include <vector>

#include "analysis/timeline/index.h"

namespace luge::analysis::timeline {

struct Arrow {
    RowId from_row;
    Nanos from = 0;
    RowId to_row;
    Nanos to = 0;
    NameId name = 0;  // of the event at which it begins
};

struct Arrows {
    std::vector<Arrow> arrows;
    bool is_crowded = false;  // there are too many to tell apart, so `arrows` is empty
};

// The arrows that touch the scale's time range, and begin or end on one of its lanes. An end that lies
// further out than about 50,000 other points is not found.
Arrows find_arrows(const Index& index, const Scale& scale, size_t most_arrows);

}  // namespace luge::analysis::timeline
