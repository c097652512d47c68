#include "recorder/cost/heat.h"

#include <gtest/gtest.h>

namespace luge::recorder {
namespace {

using trace::Nanos;

// After how many such calls their function is found hot, or 0 if it never is.
uint32_t calls_until_hot(bool hurries, Nanos duration, Nanos interval) {
    Heat heat(25);
    heat.set_hurry(hurries);
    for (uint32_t call = 1; call <= 3 * Heat::kWindowCalls; call++) {
        heat.add_call(7, 7, duration, call * interval);
        if (!heat.take_hot().empty()) return call;
    }
    return 0;
}

TEST(Heat, AHurryJudgesSooner) {
    EXPECT_EQ(calls_until_hot(false, 100, 1'000), 10'000U);
    EXPECT_EQ(calls_until_hot(true, 100, 1'000), 2'000U);
}

TEST(Heat, SlowOrRareFunctionsAreNotHotEvenInAHurry) {
    for (const bool hurries : {false, true}) {
        EXPECT_EQ(calls_until_hot(hurries, 1'100, 2'000), 0U);
        EXPECT_EQ(calls_until_hot(hurries, 100, 1'100'000), 0U);
        EXPECT_NE(calls_until_hot(hurries, 900, 900'000), 0U);
    }
}

}  // namespace
}  // namespace luge::recorder
