#include "recorder/cost/cost_policy.h"

#include <gmock/gmock.h>

#include "recorder/played_recording.h"

namespace luge::recorder {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using trace::Nanos;

constexpr double kCallCostNs = 25;
constexpr Nanos kRoundNs = 10'000'000;

// A function's calls in each round.
struct Load {
    FunctionId function;
    int calls;
    Nanos duration;
};

class Policy {
public:
    explicit Policy(CostGoal goal)
        : policy_(goal, recording_.collector(), kCallCostNs, PlayedRecording::kClock) {
        recording_.start_thread(7, 1);
        recording_.run_round(2);
    }

    void run_a_second(std::initializer_list<Load> loads) {
        FunctionTable& functions = recording_.collector().context().functions;
        const Threads threads = recording_.collector().threads();
        for (int round = 0; round < 100; round++) {
            for (const auto& [function, calls, duration] : loads) {
                if (functions.is_demoted(function)) continue;
                const trace::NameId name = functions.name(function);
                for (int call = 0; call < calls; call++)
                    meters_[0].add_call(function, name, duration, now_ + kRoundNs * call / calls);
                threads.front()->track.add_timed_calls(calls);
            }
            threads.front()->track.advance_to(now_ += kRoundNs);
            policy_.review({now_, meters_, threads, always_timed_}, nullptr, 0);
            meters_[0].end_round();
        }
    }
    void keep_timed(FunctionId function) {
        always_timed_.insert(recording_.collector().context().functions.name(function));
    }

    // As the programs are told.
    std::vector<FunctionId> demoted() const {
        const channel::Control& control = recording_.control();
        return {control.demoted, control.demoted + control.demoted_count.load()};
    }
    std::vector<FunctionId> removed() const {
        const channel::Control& control = recording_.control();
        return {control.removed, control.removed + control.removed_count.load()};
    }
    std::optional<BudgetSummary> finish() { return policy_.finish(now_); }

private:
    PlayedRecording recording_;
    CostPolicy policy_;
    std::vector<CallMeter> meters_{CallMeter(false)};
    std::unordered_set<trace::NameId> always_timed_;
    Nanos now_ = 0;
};

// Their probes take 5%, 0.1% and 1% of the time. The last is not tiny.
constexpr Load kHot{0, 20'000, 50};
constexpr Load kCheap{1, 400, 50};
constexpr Load kLong{2, 4'000, 2'000};

TEST(CostPolicy, DemotesOnlyTinyFunctionsWhoseProbesCostMuch) {
    Policy policy({});
    policy.run_a_second({kCheap, kLong});
    EXPECT_THAT(policy.demoted(), IsEmpty());
    policy.run_a_second({kHot, kCheap, kLong});
    EXPECT_THAT(policy.demoted(), ElementsAre(kHot.function));
    EXPECT_THAT(policy.removed(), IsEmpty());
}

TEST(CostPolicy, SparesTheFunctionsOfTriggers) {
    for (const CostGoal goal : {CostGoal(), CostGoal{.budget = 0.01}}) {
        Policy policy(goal);
        policy.keep_timed(kHot.function);
        policy.run_a_second({kHot});
        EXPECT_THAT(policy.demoted(), IsEmpty());
        EXPECT_THAT(policy.removed(), IsEmpty());
    }
}

TEST(CostPolicy, HoldsToABudgetByRemovingTheCostliestProbes) {
    Policy policy({.budget = 0.05});
    policy.run_a_second({kHot, kCheap, kLong});
    EXPECT_THAT(policy.removed(), ElementsAre(kHot.function));
    EXPECT_THAT(policy.demoted(), IsEmpty());
    EXPECT_LT(policy.finish()->estimated, 0.05);
}

TEST(CostPolicy, RemovesNothingWithinABudget) {
    Policy policy({.budget = 0.5});
    policy.run_a_second({kHot, kCheap});
    EXPECT_THAT(policy.removed(), IsEmpty());
    EXPECT_GT(policy.finish()->estimated, 0.05);
}

}  // namespace
}  // namespace luge::recorder
