// Tells from the meters which functions are *hot and tiny*: called so often, and so short, that their probes
// are a large part of their time.
#pragma once

#include <unordered_set>

#include "recorder/stacks/call_meter.h"

namespace luge::recorder {

class HotFunctions {
public:
    explicit HotFunctions(double timed_call_cost_ns) : tiny_ns_(tiny_ns(timed_call_cost_ns)) {}

    // The most that a tiny function's calls average: a microsecond; or, where probes are slow, many times
    // their cost.
    static trace::Nanos tiny_ns(double timed_call_cost_ns);

    // Whether the batch is that of a hot and tiny function.
    bool judge(const CallMeter::Batch& batch);
    // Whether the other calls of a listed call's function have been tiny lately.
    bool is_usually_tiny(const CallMeter::Call& call) const;

private:
    bool is_tiny(const CallMeter::Sums& sums) const;

    trace::Nanos tiny_ns_;
    std::unordered_set<trace::NameId> hot_;  // by their latest batches
};

}  // namespace luge::recorder
