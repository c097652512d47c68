// Finds the counted callers of timed calls that no sample has seen.
//
// If `push` is only counted, a call of `grow` from it is recorded right under the caller of `push`. But the
// calls of `push` that were timed show how often it calls `grow`, and so how many such records to expect.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/profile/timed_paths.h"

namespace luge::analysis {

class HiddenCallers {
public:
    // `counted_calls` is by name.
    HiddenCallers(const TimedPaths& paths, std::span<const uint64_t> counted_calls);

    // The counted functions that most likely lie between a timed node and its parent, outermost first.
    std::vector<NameId> above(NodeId timed) const;

private:
    // The outermost calls of a thread have this caller.
    static constexpr NameId kNoCaller = ~kNameFlags;

    static uint64_t key(NameId caller, NameId callee) { return uint64_t{caller} << 32 | callee; }
    NameId caller_of(NodeId timed) const;
    void add_between(NameId caller, NameId callee, size_t& steps_left, std::vector<NameId>& callers) const;

    const TimedPaths& paths_;
    std::unordered_map<uint64_t, NameId> likeliest_;  // by the key of a recorded caller and callee
};

}  // namespace luge::analysis
