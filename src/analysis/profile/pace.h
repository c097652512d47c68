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

// Sums the sleeps that end when the loop's next iteration is due, however long the last one took. The sleeps
// must be of one thread and caller, in order of time. `trusts_deadlines` is false if a deadline may just be a
// length in disguise.
trace::Nanos paced_time(std::vector<Sleep> sleeps, bool trusts_deadlines);

}  // namespace luge::analysis
