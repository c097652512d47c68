// The parts of a run that a replay looks at.
//
// Where threads wait for each other millions of times, a replay takes evenly spaced excerpts and joins them
// end to end. That gives a shorter run with the same shares of work, whose size does not follow the number of
// calls.
#pragma once

#include <algorithm>

#include "trace/model.h"

namespace luge::analysis::causal {

using trace::Nanos;

class Excerpts {
public:
    // They cover that share of the time up to `end`.
    Excerpts(Nanos end, double share)
        : period_(end / kCount + 1),
          width_(std::clamp<Nanos>(static_cast<Nanos>(static_cast<double>(period_) * share), 1, period_)) {}

    double share() const { return static_cast<double>(width_) / static_cast<double>(period_); }
    // How much of that time they cover.
    Nanos within(Nanos from, Nanos to) const {
        return width_ == period_ ? to - from : before(to) - before(from);
    }
    bool touch(Nanos from, Nanos to) const { return within(from, to + 1) > 0; }

private:
    // A prime, so as not to keep step with a program's rounds.
    static constexpr Nanos kCount = 61;

    // Each excerpt lies in the middle of its period.
    Nanos before(Nanos time) const {
        return time / period_ * width_ +
               std::clamp<Nanos>(time % period_ - (period_ - width_) / 2, 0, width_);
    }

    Nanos period_;
    Nanos width_;
};

}  // namespace luge::analysis::causal
