// Predicted gains, on traces whose right answer can be worked out by hand.
#include <gmock/gmock.h>

#include "analysis/causal/prediction.h"
#include "analysis/name_search.h"
#include "support/error.h"
#include "trace/arguments.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

using namespace analysis;
using namespace analysis::causal;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using trace::Activity;

constexpr Nanos kMs = 1'000'000;

// Thread 0 is the main one. Times are in `unit_`s, and a thread is blocked in each library call.
class Causal : public ::testing::Test {
protected:
    void run(TrackId track, const std::string& name, Nanos from, Nanos to) {
        scratch_.play(fmt::format("{}:{} {}:)", from * unit_, name, to * unit_), track);
    }

    void call(TrackId track, trace::Name name, Nanos from, Nanos to,
              const std::vector<trace::Argument>& arguments) {
        const bool is_new = described_.insert(name.text).second;
        name.id = scratch_.name(name.text);
        if (is_new) scratch_.file().write(name);
        std::string note;
        for (const trace::Argument& argument : arguments) trace::append_argument(note, argument);
        scratch_.track(track).enter_with(name.id, note, from * unit_);
        scratch_.track(track).exit(to * unit_);
    }

    void library(TrackId track, const std::string& text, Activity activity, Nanos from, Nanos to,
                 const std::vector<trace::Argument>& arguments = {{"object", trace::Address{8}}}) {
        call(track, {.kind = trace::Kind::kLibrary, .text = text, .activity = activity}, from, to, arguments);
    }

    void join(TrackId thread, Nanos from, Nanos to) {
        library(0, "pthread_join", Activity::kJoin, from, to, {{"thread", uint64_t{101 + thread}}});
    }

    void pipe(TrackId track, const std::string& how, const std::string& path, Nanos from, Nanos to) {
        library(track, how, Activity::kInputOutput, from, to, {{"path", path}, {"result", int64_t{1}}});
    }

    Prediction predict_on(std::optional<double> cores, Goal::Kind kind = Goal::Kind::kEnd,
                          const std::string& goal = "*") {
        if (!trace_) trace_.emplace(scratch_.finish());
        return predict(Selection(*trace_, {}),
                       {{kind, match_names(*trace_, {&goal, 1})}, cores, [](auto, auto) { return false; }});
    }

    Candidate row(const Prediction& prediction, std::string_view name) const {
        for (const Candidate& candidate : prediction.candidates)
            if (text_of(candidate.name) == name) return candidate;
        throw Error("no row for {}", name);
    }

    std::string text_of(std::optional<NameId> name) const {
        return name && trace_ ? trace_->names[*name].text : "";
    }

    // In percent, at speed-ups of 25, 50 and 100%.
    static std::vector<double> shown(const Curve& curve) {
        return {100 * curve[5], 100 * curve[10], 100 * curve[20]};
    }
    static auto are(double quarter, double half, double whole, double error = 0.4) {
        return ElementsAre(DoubleNear(quarter, error), DoubleNear(half, error), DoubleNear(whole, error));
    }

    ScratchTrace scratch_;
    Nanos unit_ = kMs;

private:
    std::set<std::string> described_;
    std::optional<trace::Trace> trace_;
};

TEST_F(Causal, AGainStopsWhereAnotherThreadTakesOver) {
    join(1, 0, 80);
    join(2, 80, 80);
    run(0, "finish", 80, 100);
    run(1, "heavy", 0, 80);
    run(2, "light", 0, 48);
    const Prediction prediction = predict_on(2);
    EXPECT_THAT(shown(row(prediction, "heavy").gains), are(20, 32, 32));
    EXPECT_THAT(shown(row(prediction, "light").gains), are(0, 0, 0));
    EXPECT_THAT(shown(row(prediction, "finish").gains), are(5, 10, 20));
    EXPECT_EQ(text_of(prediction.candidates.front().name), "heavy");
    EXPECT_EQ(row(prediction, "heavy").last_step, 8);
    EXPECT_EQ(text_of(row(prediction, "heavy").successor), "light");
    EXPECT_EQ(row(prediction, "light").last_step, 0);
    EXPECT_EQ(row(prediction, "finish").last_step, std::nullopt);
    ASSERT_EQ(prediction.path.size(), 2);
    EXPECT_EQ(text_of(prediction.path[0].name), "heavy");
    EXPECT_EQ(std::pair(text_of(prediction.path[1].name), prediction.path[1].via),
              std::pair(std::string("finish"), std::optional(Via::kJoin)));
    // On one core, all work counts.
    EXPECT_THAT(shown(row(predict_on(1), "light").gains), are(8.1, 16.2, 32.4));
}

class CausalRounds : public Causal, public ::testing::WithParamInterface<Nanos> {};

// The first thread is last at both barriers, so only the other's arrivals tell that it has to wait there.
TEST_P(CausalRounds, ABarrierNeedsAllThreadsHoweverOftenTheyMeet) {
    unit_ = 1000;
    for (Nanos time = 0; time < 100 * GetParam(); time += 100) {
        run(0, "solve", time, time + 60);
        library(0, "barrier", Activity::kBarrier, time + 60, time + 60);
        run(0, "reduce", time + 60, time + 100);
        library(0, "barrier", Activity::kBarrier, time + 100, time + 100);
        run(1, "assemble", time, time + 40);
        library(1, "barrier", Activity::kBarrier, time + 40, time + 61);
        library(1, "barrier", Activity::kBarrier, time + 61, time + 100);
    }
    const Prediction prediction = predict_on(2);
    EXPECT_THAT(shown(row(prediction, "solve").gains), are(15, 20, 20, 1));
    EXPECT_NEAR(prediction.value_ns, 1e5 * static_cast<double>(GetParam()),
                2e3 * static_cast<double>(GetParam()));
    EXPECT_EQ(prediction.replayed_share<0.2, GetParam()> 1000);
}

INSTANTIATE_TEST_SUITE_P(FewAndMany, CausalRounds, ::testing::Values(10, 50'000));

TEST_F(Causal, AReadNeedsItsWriteThoughItDidNotWait) {
    run(0, "parse", 0, 40);
    pipe(0, "write", "pipe:[7]", 40, 40);
    run(1, "start_up", 0, 60);
    pipe(1, "read", "pipe:[7]", 60, 60);
    run(1, "emit", 60, 100);
    EXPECT_THAT(shown(row(predict_on(2), "start_up").gains), are(15, 20, 20));
}

TEST_F(Causal, WorkUnderALockNeverOverlaps) {
    // They meet once, and then keep out of each other's way.
    run(0, "update", 0, 3);
    library(0, "unlock", Activity::kUnlock, 3, 3);
    library(1, "lock", Activity::kLock, 0, 3);
    run(1, "update", 3, 6);
    library(1, "unlock", Activity::kUnlock, 6, 6);
    for (Nanos time = 3; time < 1000; time += 10) {
        for (TrackId track : {0, 1}) {
            run(track, "prepare", time + Nanos{3} * track, time + 7 + Nanos{3} * track);
            run(track, "update", time + 7 + Nanos{3} * track, time + 10 + Nanos{3} * track);
        }
    }
    EXPECT_THAT(shown(row(predict_on(2), "prepare").gains), are(17.5, 35, 40, 1));
}

TEST_F(Causal, AConsumerDoesNotOvertakeItsProducer) {
    // It waits for the first item only.
    library(0, "wait", Activity::kWait, 0, 7);
    for (Nanos item = 0; item < 10; item++) {
        run(1, "produce", 6 * item, 6 * item + 6);
        if (item == 0) library(1, "signal", Activity::kSignal, 6, 6);
        run(0, "consume", 7 + 10 * item, 17 + 10 * item);
    }
    run(0, "finish", 107, 200);
    EXPECT_THAT(shown(row(predict_on(2), "consume").gains), are(12.5, 20.5, 23));
}

TEST_F(Causal, AThreadIsStartedByOneThatIsNotWaiting) {
    library(0, "wait", Activity::kWait, 0, 101);
    run(1, "first", 1, 50);
    run(2, "second", 50, 100);
    library(2, "signal", Activity::kSignal, 100, 100);
    EXPECT_THAT(shown(row(predict_on(2), "first").gains), are(12.4, 24.7, 49.4));
}

TEST_F(Causal, AWaitWithoutAKnownCauseGivesARange) {
    // The main thread polls for a flag.
    for (Nanos time = 0; time < 80; time++)
        library(0, "usleep", Activity::kSleep, time, time + 1, {{"requested_ns", uint64_t{kMs}}});
    run(0, "finish", 80, 100);
    run(1, "solve", 0, 80);
    const Candidate solve = row(predict_on(2), "solve");
    EXPECT_THAT(shown(solve.least_gains), are(0, 0, 0));
    EXPECT_THAT(shown(solve.most_gains), are(20, 40, 80, 2));
    const Candidate finish = row(predict_on(2), "finish");
    EXPECT_EQ(finish.least_gains, finish.most_gains);
}

TEST_F(Causal, AKernelAndItsHostWaitForEachOther) {
    scratch_.track(1);
    scratch_.file().write(trace::Track{.id = 1, .type = trace::Track::Type::kQueue});
    auto gpu = [](const char* text) { return trace::Name{.kind = trace::Kind::kGpu, .text = text}; };
    run(0, "prepare", 0, 20);
    call(0, gpu("launch it"), 20, 20, {{"correlation", uint64_t{1}}});
    run(0, "meanwhile", 20, 50);
    call(0, gpu("synchronize"), 50, 90, {});
    run(0, "finish", 90, 100);
    call(1, gpu("kernel"), 20, 90, {{"correlation", uint64_t{1}}});
    const Prediction prediction = predict_on(1);
    EXPECT_THAT(shown(row(prediction, "kernel").gains), are(17.5, 35, 40));
    EXPECT_THAT(shown(row(prediction, "prepare").gains), are(5, 10, 20));
    EXPECT_THAT(shown(row(prediction, "meanwhile").gains), are(0, 0, 0));
}

TEST_F(Causal, TheGoalMayBeALatencyOrARate) {
    for (Nanos time = 0; time < 1000; time += 10) {
        scratch_.track().enter(scratch_.name("request"), time * kMs);
        run(0, "render", time, time + 3);
        scratch_.track().exit((time + 4) * kMs);
        run(0, "tidy_up", time + 4, time + 10);
    }
    const Prediction latency = predict_on(1, Goal::Kind::kLatency, "request");
    EXPECT_NEAR(latency.value_ns, 4 * kMs, 10);
    EXPECT_THAT(shown(row(latency, "render").gains), are(18.75, 37.5, 75));
    EXPECT_THAT(shown(row(latency, "tidy_up").gains), are(0, 0, 0));
    const Prediction rate = predict_on(1, Goal::Kind::kRate, "request");
    EXPECT_NEAR(rate.value_ns, 10 * kMs, 1000);
    EXPECT_THAT(shown(row(rate, "tidy_up").gains), are(15, 30, 60));
}

TEST_F(Causal, ALatencyHasCandidatesHoweverSmallAPartOfTheRunItIs) {
    run(0, "background", 0, 100'000);
    scratch_.play("0:request 0:render 1000:) 2000:)", 1);
    EXPECT_THAT(shown(row(predict_on(2, Goal::Kind::kLatency, "request"), "render").gains),
                are(12.5, 25, 50));
}

TEST_F(Causal, AFunctionThatOnlyCallsItsOwnCalleesIsNoCandidate) {
    for (const char* caller : {"first", "second"}) {
        const Nanos time = caller[0] == 'f' ? 0 : 50 * kMs;
        scratch_.play(
            fmt::format("{0}:{2}_wrapper {0}:{2} {0}:spin {1}:) {1}:) {1}:)", time, time + 50 * kMs, caller));
    }
    std::set<std::string> names;
    for (const Candidate& candidate : predict_on(1).candidates) names.insert(text_of(candidate.name));
    EXPECT_THAT(names, ElementsAre("first", "second", "spin"));
}

}  // namespace
}  // namespace luge::testing
