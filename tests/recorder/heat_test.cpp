#include "recorder/cost/heat.h"

#include <gtest/gtest.h>

namespace luge::recorder {
namespace {

using trace::Nanos;

// After how many such calls their function is found hot, or 0 if it never is.
uint32_t calls_until_hot(Nanos duration, Nanos interval) {
    Heat heat(25);
    for (uint32_t call = 1; call <= 3 * Heat::kWindowCalls; call++) {
        heat.add_call(7, 7, duration, call * interval);
        if (!heat.hot().empty()) return call;
    }
    return 0;
}

TEST(Heat, OnlyTinyAndFrequentFunctionsAreHot) {
    EXPECT_EQ(calls_until_hot(100, 1'000), 250U);
    EXPECT_EQ(calls_until_hot(900, 900'000), 250U);
    EXPECT_EQ(calls_until_hot(1'100, 2'000), 0U);
    EXPECT_EQ(calls_until_hot(100, 1'100'000), 0U);
}

TEST(Heat, OneLongCallDoesNotKeepAFunctionFromBeingTiny) {
    Heat heat(25);
    for (Nanos call = 1; call <= Heat::kWindowCalls; call++)
        heat.add_call(7, 7, call == 200 ? 5'000'000 : 100, call * 10'000);
    EXPECT_EQ(heat.hot().size(), 1U);
    EXPECT_EQ(heat.long_calls().size(), 1U);
}

TEST(Heat, ListsEachCallOfADemotedFunction) {
    Heat heat(25);
    heat.add_call(7, 7, 30, 100);
    heat.note_demotion(7);
    heat.add_call(7, 7, 40, 200);
    heat.add_call(7, 7, 500'000, 900'000);
    ASSERT_EQ(heat.chosen_calls().size(), 2U);
    EXPECT_EQ(heat.chosen_calls()[0].duration, 40);
    EXPECT_EQ(heat.chosen_calls()[1].duration, 500'000);
    ASSERT_EQ(heat.long_calls().size(), 1U);
    EXPECT_EQ(heat.long_calls()[0].duration, 500'000);
}

}  // namespace
}  // namespace luge::recorder
