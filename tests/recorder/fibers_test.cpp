#include "recorder/stacks/fibers.h"

#include <gtest/gtest.h>

namespace luge::recorder {
namespace {

using channel::Leaving;

constexpr uint64_t kTop = 0x7000'0000;

class FibersTest : public ::testing::Test {
protected:
    // Follows a jump of the stack pointer as ThreadStacks does.
    Fibers::StackPtr go(uint64_t from, uint64_t to, Leaving leaving) {
        Fibers::StackPtr next = fibers.land(running, own, {from, to, leaving});
        if (next != running) running->parked_at = from;
        return running = next;
    }

    Fibers fibers;
    Fibers::StackPtr own = std::make_shared<Stack>(Stack{.origin = Stack::Origin::kThread, .high = kTop});
    Fibers::StackPtr running = own;
};

TEST_F(FibersTest, ALongjmpStaysOnTheThreadsStack) {
    EXPECT_EQ(go(kTop - 9000, kTop - 100, Leaving::kForGood), own);
}

TEST_F(FibersTest, ADeclaredStackWinsEvenInsideTheThreads) {
    fibers.declare(kTop - 8000, kTop - 4000);
    Fibers::StackPtr fiber = go(kTop - 9000, kTop - 4008, Leaving::kForGood);
    EXPECT_EQ(fiber->origin, Stack::Origin::kDeclared);
    EXPECT_EQ(go(kTop - 4500, kTop - 8992, Leaving::kToResume), own);
    EXPECT_EQ(go(kTop - 9000, kTop - 4492, Leaving::kToResume), fiber);
}

TEST_F(FibersTest, NeighbouringInferredStacksAreToldApart) {
    Fibers::StackPtr first = go(kTop - 500, 0x10'4000, Leaving::kToResume);
    Fibers::StackPtr second = go(0x10'3000, 0x10'8000, Leaving::kToResume);
    EXPECT_EQ(first->origin, Stack::Origin::kInferred);
    EXPECT_NE(first, second);
    EXPECT_EQ(go(0x10'7000, 0x10'3000, Leaving::kToResume), first);
    EXPECT_EQ(go(0x10'2000, 0x10'3800, Leaving::kForGood), first);
    EXPECT_EQ(go(0x10'3700, kTop - 500, Leaving::kToResume), own);
    EXPECT_EQ(go(kTop - 500, 0x10'7000, Leaving::kToResume), second);
}

TEST_F(FibersTest, ReusingAStackAbandonsItsOpenCalls) {
    fibers.declare(0x1000, 0x2000);
    Fibers::StackPtr old = go(kTop - 500, 0x1ff8, Leaving::kToResume);
    old->parked.calls.push_back({0x1ff0, 1, 1});
    go(0x1f00, kTop - 500, Leaving::kToResume);
    fibers.declare(0x1000, 0x2000);
    EXPECT_EQ(fibers.take_abandoned(), std::vector{old});
    EXPECT_NE(go(kTop - 500, 0x1ff8, Leaving::kToResume), old);
}

}  // namespace
}  // namespace luge::recorder
