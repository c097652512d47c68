// Finds the counted functions that lie above a timed node which no sample has seen.
//
// A return address tells one caller. That function's own timed calls tell who calls it in turn, and so on.
// Where even the first is unknown, the timed calls of `push` show how often it calls `grow`, and so how many
// calls of `grow` to expect from its counted ones.
#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/profile/timed_paths.h"

namespace luge::analysis {

// The untimed calls between a timed node and its parent, outermost first, and the share that came through
// them.
struct Way {
    std::vector<NameId> callers;
    double share = 1;
};

class HiddenCallers {
public:
    struct Guess {
        std::vector<Way> ways;  // the likeliest first; at least one
        uint64_t evidence = 0;  // the timed calls that it rests on
    };

    // `counted_calls` is by name. Without `has_callers`, no call of the trace tells its caller.
    HiddenCallers(const TimedPaths& paths, std::span<const uint64_t> counted_calls, bool has_callers);

    // Whether the trace leaves room for counted functions between the node and its parent.
    bool may_lie_above(NodeId timed) const;
    const Guess& above(NodeId timed);

private:
    // The outermost calls of a thread have this caller.
    static constexpr NameId kNoCaller = ~kNameFlags;

    // The calls of one function that were recorded right under another.
    struct Edge {
        double known = 0;
        double unknown = 0;   // calls whose caller may be another
        double expected = 0;  // how many of those should have come through counted callers
    };
    struct Function {
        double calls = 0;  // without those of itself
        uint64_t timed_calls = 0;
        uint64_t timed_with_callers = 0;
        std::vector<std::pair<double, NameId>> counted_callers;  // by falling number of calls
    };

    static uint64_t key(NameId caller, NameId callee) { return uint64_t{caller} << 32 | callee; }
    NameId caller_of(NodeId timed) const;
    void read_edges(std::span<const uint64_t> counted_calls);
    void find_counted_callers(std::span<const uint64_t> counted_calls);
    Guess guess(NameId caller, NameId callee) const;

    const TimedPaths& paths_;
    bool has_callers_;
    std::unordered_map<uint64_t, Edge> edges_;  // by key(), as are the guesses
    std::vector<Function> functions_;           // by name
    std::unordered_set<NameId> callers_of_counted_;
    std::unordered_map<uint64_t, Guess> guesses_;
};

}  // namespace luge::analysis
