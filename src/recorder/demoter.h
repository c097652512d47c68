// Decides which of the hot, tiny functions stop being timed.
#pragma once

#include <memory>
#include <unordered_map>

#include "recorder/thread_drain.h"

namespace luge::recorder {

class Demoter {
public:
    Demoter(FunctionTable& functions, channel::Control& control, double timed_call_cost_ns)
        : functions_(functions), control_(control), timed_call_cost_ns_(timed_call_cost_ns) {}

    // `hot` comes from Heat. No ring may be being read.
    void consider(std::vector<FunctionId> hot, std::span<const std::unique_ptr<ThreadDrain>> threads,
                  trace::Nanos now);

private:
    FunctionTable& functions_;
    channel::Control& control_;
    double timed_call_cost_ns_;
    std::unordered_map<FunctionId, uint64_t> hot_windows_;
};

}  // namespace luge::recorder
