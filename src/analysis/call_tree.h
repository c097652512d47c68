// Where the time went, by call path. profile/profile.h builds such a tree, and these functions reshape one.
#pragma once

#include <functional>
#include <set>
#include <span>

#include "analysis/event_sums.h"
#include "analysis/profile/path_tree.h"
#include "support/boxed.h"

namespace luge::analysis {

using trace::NameId;

// What threads were doing during some time. The three states fall short of that time where the trace does
// not tell, as for a device's queue.
struct TimeSplit {
    uint64_t cpu_ns = 0;
    uint64_t blocked_ns = 0;
    uint64_t waiting_ns = 0;  // for a CPU
    uint64_t kernel_ns = 0;   // a part of cpu_ns
    uint64_t idle_ns = 0;     // a part of blocked_ns, by which nothing was held up
    // A part of cpu_ns, for work that ran beside counting stubs. The truth is between none and twice as much.
    // That doubt is much the same in any two runs, so it is in no variance, and comparisons leave it out.
    uint64_t beside_stubs_ns = 0;

    uint64_t known_ns() const { return cpu_ns + blocked_ns + waiting_ns; }
    void add(const TimeSplit& more) {
        cpu_ns += more.cpu_ns;
        blocked_ns += more.blocked_ns;
        waiting_ns += more.waiting_ns;
        kernel_ns += more.kernel_ns;
        idle_ns += more.idle_ns;
        beside_stubs_ns += more.beside_stubs_ns;
    }
};

// The nodes of a profile whose own parts, and whose totals, have been added up. See profile/spread.h.
struct Origins {
    std::vector<NodeId> own;
    std::vector<NodeId> total;
};

// The sums of a call path, or of a name. No time includes Luge's own.
struct CallSums {
    uint64_t calls = 0;
    uint64_t counted_calls = 0;  // those of them that were not timed; on a path, their number is an estimate
    uint64_t self_ns = 0;
    uint64_t total_ns = 0;  // also with the callees that a filter hides
    uint64_t luge_ns = 0;   // what Luge took besides, within the timed calls
    uint64_t samples = 0;   // that found it while it was not being timed
    TimeSplit self;
    TimeSplit total;
    float self_variance = 0;  // of the two times, in square nanoseconds
    float total_variance = 0;
    float calls_variance = 0;  // of how many of a name's calls took this path
    Boxed<EventSums> events;
    Boxed<Origins> origins;

    // A recursive call adds only its own part, since its caller has its total.
    void add_own(const CallSums& more);
    void add_total(const CallSums& more);
    void add(const CallSums& more) {
        add_own(more);
        add_total(more);
    }

    // The truth lies within this much of the time, 19 times out of 20.
    uint64_t self_error_ns() const;
    uint64_t total_error_ns() const;
    uint64_t calls_error() const;
    bool has_rough_calls() const;
    EventSum of_event(NameId event) const { return events ? events->of(event) : EventSum{event}; }
};

struct CallNode {
    NodeId parent = 0;
    NameId name = 0;
    CallSums sums;
};

class CallTree : public PathTree<CallNode> {
public:
    // Visits every node but the root, each before its children, and siblings by falling total time. The
    // outermost calls have depth 0.
    void walk(const std::function<void(NodeId id, uint32_t depth)>& visit) const;
    // By node, the part of its total time that is neither its own nor a child's.
    std::vector<uint64_t> hidden_times() const;
};

// Keeps that many levels.
CallTree cut_to_depth(CallTree tree, uint32_t levels);

struct FoldedTree {
    CallTree tree;
    std::set<NameId> recursive_names;
};

// Makes one node of a function and its calls of itself.
FoldedTree fold_recursion(const CallTree& tree);

// The tree upside down. Its outermost nodes are the marked names, and a node's children are its callers, each
// with the calls and time of the marked name that came that way. A recursive call counts with the outermost.
CallTree callers_of(const CallTree& tree, std::span<const uint8_t> marked_names,
                    uint32_t levels = UINT32_MAX);

}  // namespace luge::analysis
