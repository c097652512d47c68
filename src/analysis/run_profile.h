// One run's time by call path, with as little of the tracing in it as can be arranged. Two runs may have
// demoted different functions, which must not look like a change in the program.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/call_tree.h"

namespace luge::analysis {

class RunProfile {
public:
    // `shared_ids` gives each of the trace's names its id here, which is below `names`.
    RunProfile(const Selection& selection, std::span<const NameId> shared_ids, size_t names);

    // The estimated self time of one of its counted calls, if it has such calls and an estimate.
    std::optional<double> counted_call_ns(NameId name) const;
    // Moves that much time for each counted call, by name, from the callers to the function.
    void place_counted_calls(std::span<const double> call_ns);

    // Self times are without the cost of probes and without Luge's own waits. Calls are the timed ones.
    const CallTree& tree() const { return tree_; }
    // By name.
    std::vector<uint64_t> self_ns() const;
    const std::vector<uint64_t>& calls() const { return calls_; }
    uint64_t counted_calls(NameId name) const { return counted_calls_[name]; }

private:
    CallTree tree_;
    std::vector<uint64_t> calls_;
    std::vector<uint64_t> counted_calls_;
    std::vector<std::optional<uint64_t>> counted_self_ns_;
};

}  // namespace luge::analysis
