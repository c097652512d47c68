// Decides which hot, tiny functions to count from now on, and tells the programs.
//
// A counted call has no duration, so a function that could be slow now and then is demoted reluctantly. All
// such functions share an allowance of time for their probes, and one that has had slow calls earns more.
#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "recorder/drain/thread_drain.h"
#include "recorder/kernel/off_cpu.h"

namespace luge::recorder {

// The names of the calls that have been open for long.
std::unordered_set<trace::NameId> long_open_calls(std::span<const std::unique_ptr<ThreadDrain>> threads);

class Demoter {
public:
    Demoter(FunctionTable& functions, channel::Control& control, double timed_call_cost_ns);

    // Whether probes have cost so much that a function should be judged on fewer calls.
    bool hurries(std::span<const std::unique_ptr<ThreadDrain>> threads, trace::Nanos now) const;
    // `off_cpu` may be null.
    void note_long_calls(std::span<const WatchedCall> calls, const OffCpu* off_cpu);
    // No ring may be being read.
    void consider(std::vector<HotWindow> hot, std::span<const std::unique_ptr<ThreadDrain>> threads,
                  trace::Nanos now);

private:
    bool can_afford(const HotWindow& window, trace::Nanos now);

    FunctionTable& functions_;
    channel::Control& control_;
    double call_cost_ns_;
    std::unordered_map<FunctionId, uint64_t> hot_calls_;
    double allowance_ns_;
    trace::Nanos allowance_time_ = 0;
    std::unordered_map<FunctionId, double> earned_ns_;
    double earnings_spent_ns_ = 0;
};

}  // namespace luge::recorder
