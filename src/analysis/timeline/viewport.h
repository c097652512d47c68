// What some rows of the timeline show between two times, at one scale.
#pragma once

#include <utility>
#include <vector>

#include "analysis/timeline/index.h"

namespace luge::analysis::timeline {

struct Picture {
    Sketch sketch;
    bool is_exact = true;  // or else some of it is at a coarser scale
    // The time ranges that are missing, since the index has not reached them.
    std::vector<std::pair<Nanos, Nanos>> pending;
};

// The scale must choose rows. Decodes about `most_events` at most, where that gains most.
Picture draw_viewport(const Index& index, const Scale& scale, uint64_t most_events);

// By column of `step` ns from 0, how many timed calls begin there. Needs no index.
std::vector<double> calls_over_time(const trace::Trace& trace, Nanos step);

}  // namespace luge::analysis::timeline
