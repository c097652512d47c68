#include "recorder/cost/hot_functions.h"

#include <gtest/gtest.h>

namespace luge::recorder {
namespace {

using trace::Nanos;

constexpr double kCallCostNs = 25;

bool is_hot(Nanos duration, Nanos interval) {
    CallMeter meter(false);
    for (uint32_t call = 1; call <= CallMeter::kBatchCalls; call++) {
        EXPECT_TRUE(meter.batches().empty());
        meter.add_call(7, 7, duration, call * interval);
    }
    return meter.batches().size() == 1 && HotFunctions(kCallCostNs).judge(meter.batches()[0]);
}

TEST(HotFunctions, AreTinyAndFrequent) {
    EXPECT_TRUE(is_hot(100, 1'000));
    EXPECT_TRUE(is_hot(900, 900'000));
    EXPECT_FALSE(is_hot(1'100, 2'000));
    EXPECT_FALSE(is_hot(100, 1'100'000));
}

TEST(HotFunctions, StayTinyDespiteOneLongCall) {
    CallMeter meter(false);
    for (Nanos call = 1; call <= CallMeter::kBatchCalls; call++)
        meter.add_call(7, 7, call == 200 ? 5'000'000 : 100, call * 10'000);
    HotFunctions hot(kCallCostNs);
    ASSERT_EQ(meter.listed_calls().size(), 1U);
    EXPECT_TRUE(hot.is_usually_tiny(meter.listed_calls()[0]));
    ASSERT_EQ(meter.batches().size(), 1U);
    EXPECT_TRUE(hot.judge(meter.batches()[0]));
}

TEST(CallMeter, ListsTheCallsFromANamesThresholdOn) {
    CallMeter meter(false);
    meter.add_call(7, 7, 30, 100);
    meter.add_phase(8, 900'000, 100);
    meter.set_threshold(7, 0);
    meter.add_call(7, 7, 40, 200);
    meter.note_wait_for_luge(500'000);
    meter.add_call(9, 9, 500'000, 900'000);
    ASSERT_EQ(meter.listed_calls().size(), 2U);
    EXPECT_EQ(meter.listed_calls()[0].duration, 40);
    EXPECT_FALSE(meter.listed_calls()[0].has_waited_for_luge);
    EXPECT_TRUE(meter.listed_calls()[1].has_waited_for_luge);
    EXPECT_EQ(meter.take_unbatched(7).short_ns, 70);
    EXPECT_EQ(meter.take_unbatched(7).calls, 0U);
}

}  // namespace
}  // namespace luge::recorder
