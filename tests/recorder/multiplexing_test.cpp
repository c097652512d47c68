// Scaled samples must add up to what a counter of the event's own would have counted. The turns are
// simulated.
#include "recorder/kernel/multiplexing.h"

#include <gtest/gtest.h>

#include <utility>

namespace luge::recorder {
namespace {

constexpr uint64_t kTurnNs = 4'000'000;

// One event occurs in each nanosecond.
struct Turns {
    Multiplexing multiplexing;
    uint64_t enabled_ns = 0;
    uint64_t running_ns = 0;

    // The event has one turn of every `rivals`. Returns the scaled count over the true one.
    double play(uint64_t turns, uint64_t rivals) {
        constexpr uint64_t kTurnsForAnUpdate = 25;
        double scaled = 0;
        uint64_t counted = 0;
        for (uint64_t turn = 1; turn <= turns; turn++) {
            enabled_ns += kTurnNs;
            if (turn % rivals == 0) counted += kTurnNs;
            if (turn % kTurnsForAnUpdate != 0) continue;
            multiplexing.update(enabled_ns, running_ns += counted);
            scaled += static_cast<double>(std::exchange(counted, 0)) * multiplexing.scale();
        }
        return scaled / static_cast<double>(turns * kTurnNs);
    }
};

TEST(Multiplexing, AnEventWithACounterOfItsOwnIsNotScaled) {
    Turns turns;
    EXPECT_EQ(turns.play(1000, 1), 1);
    EXPECT_EQ(turns.multiplexing.coverage(), 1);
}

TEST(Multiplexing, MakesGoodForTheTurnsOfOthers) {
    for (uint64_t rivals : {2, 3, 7}) {
        Turns turns;
        EXPECT_NEAR(turns.play(1000, rivals), 1, 0.01);
        EXPECT_NEAR(turns.multiplexing.coverage(), 1.0 / static_cast<double>(rivals), 0.01);
    }
}

TEST(Multiplexing, FollowsARivalThatComesAndGoes) {
    Turns turns;
    for (uint64_t rivals : {1, 2, 1}) EXPECT_NEAR(turns.play(5000, rivals), 1, 0.03);
}

TEST(Multiplexing, AnEventThatNeverRanHasNoCoverage) {
    Turns turns;
    EXPECT_EQ(turns.play(100, 1000), 0);
    EXPECT_EQ(turns.multiplexing.coverage(), 0);
}

}  // namespace
}  // namespace luge::recorder
