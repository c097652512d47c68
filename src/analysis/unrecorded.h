// When the events of a kind were not being recorded: during a pause, and before what a flight recorder has
// kept. The absence of calls says nothing there, so an analysis must not take that time for work.
#pragma once

#include <span>
#include <vector>

#include "analysis/selection.h"

namespace luge::analysis {

class Stretches {
public:
    struct Stretch {
        Nanos from;
        Nanos to;
    };

    Stretches() = default;
    // They may overlap, and be in any order.
    explicit Stretches(std::vector<Stretch> stretches);

    std::span<const Stretch> all() const { return stretches_; }
    // How much of that time they cover.
    Nanos within(Nanos from, Nanos to) const;

private:
    std::vector<Stretch> stretches_;  // in order, and apart
};

std::vector<Stretches> unrecorded_by_track(const trace::Trace& trace, trace::Kind kind);
// When any of the process's threads that have such events was not recorded.
std::vector<Stretches> unrecorded_by_process(const trace::Trace& trace, trace::Kind kind);

}  // namespace luge::analysis
