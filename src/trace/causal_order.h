// Finds the moments on different clocks whose order is known: a message is sent before it is received, and no
// rank leaves a barrier before all have entered it.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "trace/clock_fit.h"

namespace luge::trace {

// One rank's time in a message or a barrier. Its end follows the begins of the other ranks' stays. A send has
// only a begin, and a receive only an end.
struct Stay {
    static constexpr Nanos kNoBegin = INT64_MIN;
    static constexpr Nanos kNoEnd = INT64_MAX;

    uint32_t clock = 0;
    Nanos begin = kNoBegin;
    Nanos end = kNoEnd;
};

struct Participant {
    uint64_t id = 0;
    int ranks = 0;  // of a barrier; 0 for a message
    Stay stay;
};

// Takes the participants in any order, and passes each ordered pair of moments to the ClockFit.
class CausalOrder {
public:
    explicit CausalOrder(ClockFit& fit) : fit_(fit) {}

    void add(const Participant& participant);
    // How many stays are held until the other participants have been added.
    size_t pending() const { return messages_.size() + pending_stays_; }
    // Uses the barriers that lack a rank.
    void finish();

private:
    struct Barrier {
        int arrived = 0;
        std::vector<Stay> stays;
    };

    void add_to_barrier(const Participant& participant);
    void close(const Barrier& barrier);
    void order(const Stay& a, const Stay& b);

    ClockFit& fit_;
    std::unordered_map<uint64_t, Stay> messages_;
    std::unordered_map<uint64_t, Barrier> barriers_;
    size_t pending_stays_ = 0;
    std::unordered_set<uint32_t> pivots_;
};

}  // namespace luge::trace
