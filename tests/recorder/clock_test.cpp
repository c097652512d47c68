#include "recorder/base/clock.h"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

namespace luge::recorder {
namespace {

TEST(ClockLine, CrossesTheWrapOfTheStoredTicks) {
    const uint64_t before_wrap = (uint64_t{5} << 48) - 1000;
    // Two ticks a nanosecond.
    const ClockLine line{
        .origin = before_wrap << 16, .origin_steps = 70'000, .steps_per_tick = int64_t{1} << 47};
    EXPECT_EQ(line((before_wrap + 3000) & channel::kLow48), 71'500);
    EXPECT_EQ(line((before_wrap - 3000) & channel::kLow48), 68'500);
}

TEST(Clock, FollowsTheMonotonicClock) {
    Clock clock;
    trace::Recording recording;
    clock.describe(recording);
    auto since_start = [&] {
        return std::chrono::steady_clock::now().time_since_epoch().count() - recording.monotonic_start;
    };
    for (int round = 0; round < 50; round++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        const trace::Nanos before = since_start();
        const trace::Nanos time = clock.advance();
        const trace::Nanos after = since_start();
        const trace::Nanos tolerance = 1000 + after / 1000;
        ASSERT_GE(time, before - tolerance);
        ASSERT_LE(time, after + tolerance);
        ASSERT_EQ(time % recording.clock_step_ns, 0);
    }
}

}  // namespace
}  // namespace luge::recorder
