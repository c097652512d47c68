// Tells sleeps that keep a loop to a fixed rate from those that make it slower.
#pragma once

#include <vector>

#include "trace/model.h"

namespace luge::analysis {

struct Sleep {
    trace::Nanos start = 0;
    trace::Nanos end = 0;
    trace::Nanos requested_ns = 0;  // 0 if it was given a deadline
};

// The time of those that end when the next round is due, however long this one took. They are of one thread
// and caller, in order of time. `trusts_deadlines` is false if a deadline may just be a length in disguise.
trace::Nanos paced_time(std::vector<Sleep> sleeps, bool trusts_deadlines);

}  // namespace luge::analysis
