// What `diff` makes of traces that are small enough to check by eye.
#include <gmock/gmock.h>

#include <random>

#include "analysis/comparison.h"
#include "analysis/gates.h"
#include "analysis/profile/pace.h"
#include "support/error.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

using namespace analysis;

constexpr Nanos kMs = 1'000'000;

struct Work {
    std::string name;
    int calls;
    Nanos each_ns;
};

class Sides {
public:
    ScratchTrace& add(bool is_new, std::initializer_list<Work> all) {
        ScratchTrace& scratch = scratches_[is_new].emplace_back();
        trace::TrackWriter& track = scratch.track();
        Nanos now = 0;
        track.enter(scratch.name("main"), now);
        for (const Work& work : all) {
            for (int call = 0; call < work.calls; call++) {
                if (!work.name.empty()) track.enter(scratch.name(work.name), now);
                now += work.each_ns;
                if (!work.name.empty()) track.exit(now);
            }
        }
        track.exit(now);
        return scratch;
    }

    ComparedRuns runs() {
        std::array<std::vector<const Selection*>, 2> sides;
        for (size_t side = 0; side < 2; side++)
            for (ScratchTrace& scratch : scratches_[side])
                sides[side].push_back(
                    &selections_.emplace_back(traces_.emplace_back(scratch.finish()), Filter()));
        return {sides[0], sides[1]};
    }
    Comparison compare() { return analysis::compare(runs()); }

private:
    std::array<std::deque<ScratchTrace>, 2> scratches_;
    std::deque<trace::Trace> traces_;
    std::deque<Selection> selections_;
};

NameChange change_of(const Comparison& comparison, std::string_view name) {
    for (const NameChange& change : comparison.changes)
        if (comparison.names[change.name].name.text == name) return change;
    throw Error("no row for {}", name);
}

TEST(Noise, CriticalValuesAgreeWithTheTables) {
    EXPECT_NEAR(critical_t(1, 0.05), 12.706, 0.001);
    EXPECT_NEAR(critical_t(2, 0.01), 9.925, 0.001);
    EXPECT_NEAR(critical_t(4, 0.001), 8.610, 0.001);
    EXPECT_NEAR(critical_t(9, 0.05), 2.262, 0.001);
    EXPECT_NEAR(critical_t(120, 0.05), 1.980, 0.001);
    EXPECT_NEAR(critical_z(0.05), 1.960, 0.001);
    EXPECT_NEAR(critical_z(0.001), 3.291, 0.001);
}

TEST(Comparison, SeparatesMoreCallsFromSlowerOnesAndRanksByEffect) {
    Sides sides;
    sides.add(
        false,
        {{"often", 10, kMs}, {"slower", 10, kMs}, {"both", 10, kMs}, {"same", 100, kMs}, {"small", 1, 1000}});
    sides.add(true, {{"often", 30, kMs},
                     {"slower", 10, 6 * kMs},
                     {"both", 20, 2 * kMs},
                     {"same", 100, kMs},
                     {"small", 1, 90'000}});
    const Comparison comparison = sides.compare();
    std::vector<std::tuple<std::string, double, double>> findings;
    for (const NameChange& change : comparison.changes)
        if (change.is_finding)
            findings.emplace_back(comparison.names[change.name].name.text, change.by_calls_ns() / kMs,
                                  change.by_speed_ns() / kMs);
    EXPECT_THAT(findings, ::testing::ElementsAre(std::tuple("slower", 0, 50), std::tuple("both", 15, 15),
                                                 std::tuple("often", 20, 0)));
}

TEST(Comparison, MatchesClonesThatWereNumberedAnew) {
    Sides sides;
    sides.add(false, {{"lex.isra.0", 5, kMs}, {"f(int) [clone .constprop.1]", 5, kMs}});
    sides.add(true, {{"lex.isra.3", 2, kMs}, {"lex.part.0", 3, kMs}, {"f(int)", 5, kMs}});
    const Comparison comparison = sides.compare();
    EXPECT_EQ(change_of(comparison, "lex").calls.change(), 0);
    EXPECT_EQ(change_of(comparison, "f(int)").calls.change(), 0);
}

TEST(Comparison, DemotionInOneRunAloneIsNoChange) {
    Sides sides;
    sides.add(false, {{"tiny", 10'000, 900}});
    // A call without a name is the caller's own time, in which the counted calls lie.
    ScratchTrace& demoted = sides.add(true, {{"tiny", 1000, 900}, {"", 1, Nanos{9000} * 900}});
    const trace::Count counts[] = {{demoted.name("tiny"), 9000}};
    demoted.file().write_counts(0, 0, 10 * kMs, counts);
    const Comparison comparison = sides.compare();
    EXPECT_EQ(change_of(comparison, "tiny").calls.change(), 0);
    EXPECT_FALSE(std::ranges::any_of(comparison.changes, &NameChange::is_finding));
}

TEST(Comparison, NoiseIsRarelyAFindingAndAChangeBeyondItAlwaysIs) {
    std::mt19937 random(7);
    std::normal_distribution<double> noise(1, 0.04);
    int false_alarms = 0;
    for (int trial = 0; trial < 40; trial++) {
        Sides sides;
        auto noisy = [&](double milliseconds) {
            return static_cast<Nanos>(milliseconds * kMs * noise(random));
        };
        for (int run = 0; run < 8; run++)
            sides.add(run % 2 == 1, {{"a", 1, noisy(50)},
                                     {"b", 1, noisy(20)},
                                     {"c", 1, noisy(30)},
                                     {"changed", 1, noisy(run % 2 == 1 ? 30 : 20)}});
        const Comparison comparison = sides.compare();
        EXPECT_TRUE(change_of(comparison, "changed").is_finding);
        false_alarms +=
            static_cast<int>(std::ranges::count_if(comparison.changes, &NameChange::is_finding)) - 1;
    }
    EXPECT_LE(false_alarms, 1);
}

std::vector<std::string> findings_of(const Comparison& comparison) {
    std::vector<std::string> names;
    for (const NameChange& change : comparison.changes)
        if (change.is_finding) names.push_back(comparison.names[change.name].name.text);
    return names;
}

TEST(Comparison, ASlowerMachineIsNoFindingAndHidesNone) {
    Sides sides;
    sides.add(false,
              {{"a", 10, 10 * kMs}, {"b", 10, 10 * kMs}, {"c", 10, 10 * kMs}, {"changed", 10, 10 * kMs}});
    sides.add(true,
              {{"a", 10, 14 * kMs}, {"b", 10, 15 * kMs}, {"c", 10, 14 * kMs}, {"changed", 10, 28 * kMs}});
    EXPECT_THAT(findings_of(sides.compare()), ::testing::ElementsAre("changed"));
}

TEST(Comparison, NoMachineExplainsThatAllTakesThreeTimesAsLong) {
    Sides sides;
    sides.add(false, {{"a", 10, 10 * kMs}, {"b", 10, 10 * kMs}, {"c", 10, 10 * kMs}});
    sides.add(true, {{"a", 10, 30 * kMs}, {"b", 10, 30 * kMs}, {"c", 10, 30 * kMs}});
    EXPECT_THAT(findings_of(sides.compare()), ::testing::UnorderedElementsAre("a", "b", "c"));
}

TEST(Gates, JudgeEachNameByItsOwnMeasure) {
    Sides sides;
    sides.add(false, {{"often", 1000, kMs}, {"slower", 10, kMs}, {"tail", 1000, kMs}});
    sides.add(true, {{"often", 1001, kMs},
                     {"slower", 10, 2 * kMs},
                     {"tail", 970, kMs},
                     {"tail", 30, 2 * kMs},
                     {"added", 1, 10}});
    const ComparedRuns runs = sides.runs();
    auto failures = [&](const Gate& gate) {
        std::vector<std::string> names;
        for (const Excess& excess : check_gate(runs, gate).excesses)
            if (excess.fails()) names.push_back(runs.names().shared[excess.name].name.text);
        return names;
    };
    using ::testing::UnorderedElementsAre;
    EXPECT_THAT(failures({"*", Measure::kCalls, 0}), UnorderedElementsAre("often", "added"));
    EXPECT_THAT(failures({"often", Measure::kCalls, 1}), UnorderedElementsAre());
    EXPECT_THAT(failures({"*", Measure::kCpu, 10}), UnorderedElementsAre("slower"));
    EXPECT_THAT(failures({"main", Measure::kCpu, 1}), UnorderedElementsAre("main"));
    EXPECT_THAT(failures({"*", Measure::kP99, 20}), UnorderedElementsAre("slower", "tail"));
    EXPECT_THROW(failures({"added", Measure::kP99, 20}), Error);
    EXPECT_THROW(failures({"absent", Measure::kCpu, 20}), Error);
}

TEST(Gates, PassWhatIsWithinTheNoiseOfTheRuns) {
    Sides sides;
    for (const Nanos time : {10, 20, 14})
        sides.add(false, {{"shaky", 1, time * kMs}, {"steady", 1, 10 * kMs}});
    for (const Nanos time : {18, 11, 21})
        sides.add(true, {{"shaky", 1, time * kMs}, {"steady", 1, 12 * kMs}});
    const ComparedRuns runs = sides.runs();
    const GateResult shaky = check_gate(runs, {"shaky", Measure::kCpu, 10});
    EXPECT_TRUE(shaky.excesses.size() == 1 && !shaky.fails());
    EXPECT_TRUE(check_gate(runs, {"steady", Measure::kCpu, 10}).fails());
}

constexpr Nanos kLatency = 60'000;

// Rounds that work for up to 2 ms, and then sleep for as long as `length` says, given that time.
std::vector<Sleep> sleeps_of(auto length) {
    std::mt19937 random(3);
    std::vector<Sleep> sleeps;
    Nanos now = 0;
    for (int round = 0; round < 50; round++) {
        const auto work = static_cast<Nanos>(random() % (2 * kMs));
        const Nanos requested = length(work, round);
        sleeps.push_back({now + work, now + work + requested + kLatency, requested});
        now = sleeps.back().end;
    }
    return sleeps;
}

TEST(Pace, OnlySleepsThatMakeUpForTheWorkKeepIt) {
    auto is_paced = [](auto length) { return paced_time(sleeps_of(length), true) > 0; };
    EXPECT_TRUE(is_paced([](Nanos work, int) { return 10 * kMs - work; }));
    EXPECT_TRUE(is_paced([](Nanos work, int) { return (10 - work / kMs) * kMs; }));
    EXPECT_FALSE(is_paced([](Nanos, int) { return 10 * kMs; }));
    EXPECT_FALSE(is_paced([](Nanos, int round) { return 5 * kMs << round % 3; }));
    EXPECT_FALSE(is_paced([](Nanos work, int) { return 5 * kMs + work; }));
}

}  // namespace
}  // namespace luge::testing
