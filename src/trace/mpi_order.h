// Finds which moments MPI puts in order: a message is sent before it is received, and no rank leaves a
// meeting before all have entered it.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "trace/clock_fit.h"

namespace luge::trace {

// Its end follows the begins of the other parts of the same message or meeting.
struct Stay {
    static constexpr Nanos kNoBegin = INT64_MIN;
    static constexpr Nanos kNoEnd = INT64_MAX;

    uint32_t clock = 0;
    Nanos begin = kNoBegin;
    Nanos end = kNoEnd;
};

struct MpiPart {
    uint64_t id = 0;
    int ranks = 0;  // of a meeting; 0 for a message
    Stay stay;
};

// Takes the parts in any order.
class MpiOrder {
public:
    explicit MpiOrder(ClockFit& fit) : fit_(fit) {}

    void add(const MpiPart& part);
    // How many it holds, for want of the others.
    size_t pending() const { return messages_.size() + pending_stays_; }
    // Uses the meetings that lack a rank.
    void finish();

private:
    struct Meeting {
        int arrived = 0;
        std::vector<Stay> stays;
    };

    void add_to_meeting(const MpiPart& part);
    void close(const Meeting& meeting);
    void order(const Stay& a, const Stay& b);

    ClockFit& fit_;
    std::unordered_map<uint64_t, Stay> messages_;
    std::unordered_map<uint64_t, Meeting> meetings_;
    size_t pending_stays_ = 0;
    std::unordered_set<uint32_t> pivots_;
};

}  // namespace luge::trace
