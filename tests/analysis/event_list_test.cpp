// Ratios of hardware events, on numbers that are given, since few test machines have such counters.
#include "analysis/event_list.h"

#include <gtest/gtest.h>

#include "trace/sample_note.h"
#include "trace/scratch_trace.h"

namespace luge::analysis {
namespace {

class EventListTest : public ::testing::Test {
protected:
    // The symbols are libpfm4's full names.
    void describe(const std::string& text, const std::string& symbol) {
        scratch.file().write(trace::Name{.id = next_id++,
                                         .kind = trace::Kind::kCounter,
                                         .text = text,
                                         .symbol = "perf::PERF_COUNT_" + symbol,
                                         .role = trace::Role::kCounter,
                                         .group = std::string(trace::kPerfEvents)});
    }

    testing::ScratchTrace scratch;
    NameId next_id = 0;
};

TEST_F(EventListTest, InstructionsPerCycleHasTheErrorsOfBoth) {
    describe("cpu-cycles", "HW_CPU_CYCLES");
    describe("instructions", "HW_INSTRUCTIONS");
    const trace::Trace trace(scratch.finish());
    const EventList list(trace);
    ASSERT_EQ(list.ratios.size(), 1);
    EXPECT_EQ(list.ratios[0].key, "instructions_per_cycle");

    CallSums sums;
    sums.events.edit().edit(list.events[0]).self = {1000, 30 * 30};
    sums.events.edit().edit(list.events[1]).self = {2500, 100 * 100};
    const EventRatio::Value ratio = list.ratios[0].of(sums, &EventSum::self).value_or(EventRatio::Value{});
    EXPECT_DOUBLE_EQ(ratio.value, 2.5);
    EXPECT_DOUBLE_EQ(ratio.error, 2 * 2.5 * 0.05);  // 3% and 4% make 5%
    EXPECT_FALSE(list.ratios[0].of(sums, &EventSum::total));
}

TEST_F(EventListTest, EventsOfDifferentModesMakeNoRatio) {
    describe("cycles", "HW_CPU_CYCLES");
    describe("instructions:u", "HW_INSTRUCTIONS:u");
    describe("branch-misses:u", "HW_BRANCH_MISSES:u");
    const trace::Trace trace(scratch.finish());
    const EventList list(trace);
    ASSERT_EQ(list.ratios.size(), 1);
    EXPECT_EQ(list.ratios[0].key, "branch_misses_per_1000_instructions");
    EXPECT_EQ(list.find(trace, "Instructions"), list.events[1]);
}

}  // namespace
}  // namespace luge::analysis
