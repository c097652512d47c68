// Finds callees for the time of timed paths that no sample has hit.
//
// Such a path keeps its measured time, and its pool tells how much of that lay in untimed callees. They are
// taken to be those that samples have found under the same function on other paths, or else the counted
// functions of which that function has made timed calls.
#pragma once

#include <map>

#include "analysis/profile/call_tree_sink.h"

namespace luge::analysis {

class UnsampledTime {
public:
    UnsampledTime(const TimedPaths& paths, Placement& placement, const CallTree& tree, CallTreeSink& sink)
        : paths_(paths), placement_(placement), tree_(tree), sink_(sink), parts_(paths.tree.size()) {}

    // Notes what divide_time() has left of a timed node's time.
    void add(NodeId timed, const Member& member);
    // `is_counted` is by name.
    void credit(std::span<const SampleGroup> groups, const std::vector<bool>& is_counted);

private:
    struct Part {
        uint64_t running_ns = 0;
        uint64_t waiting_ns = 0;
        NodeId timed = 0;  // the node whose callees get it
        float lot = 0;     // of joined parts, the one with the lowest names the node
    };
    // The names of some untimed calls, outermost first, and what the innermost was doing.
    using Stack = std::pair<std::vector<NameId>, trace::ThreadState>;
    using WeightedStacks = std::map<Stack, double>;
    // With the sum of the weights up to it.
    using SummedStack = std::pair<double, Stack>;

    void join_small_parts(std::span<const float> random);
    void find_stacks(std::span<const SampleGroup> groups, const std::vector<bool>& is_counted);
    std::vector<NameId> names_between(std::span<const Place> callers, NodeId callee) const;
    void credit_part(const Part& part, double random, double period_ns);
    static NodeId place_at(std::span<const Place> places, double share);
    static const Stack& stack_at(std::span<const SummedStack> stacks, double share);

    const TimedPaths& paths_;
    Placement& placement_;
    const CallTree& tree_;
    CallTreeSink& sink_;
    std::vector<Part> parts_;  // by timed node
    uint64_t all_ns_ = 0;
    std::unordered_map<NameId, std::vector<SummedStack>> stacks_;  // by the name of the timed caller
};

}  // namespace luge::analysis
