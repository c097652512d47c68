// Causes that a real program cannot be made to show reliably, and bounds on what is looked at.
#include <gmock/gmock.h>

#include <set>

#include "analysis/name_search.h"
#include "analysis/why/explanation.h"

#include "trace/arguments.h"
#include "trace/sample_note.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

using namespace analysis;
using trace::Activity;
using Type = Cause::Type;
using ::testing::ElementsAre, ::testing::HasSubstr;

constexpr Nanos kMs = 1'000'000;
constexpr Nanos kPeriod = kMs / 4;  // of samples

// Thread 0 serves requests of 10 µs, in blocks so small that most slow ones span two.
class Why : public ::testing::Test {
protected:
    NameId special(const std::string& text, trace::Kind kind, Activity activity = Activity::kNone) {
        const NameId id = scratch_.name(text);
        scratch_.file().write(trace::Name{.id = id, .kind = kind, .text = text, .activity = activity});
        return id;
    }

    void call(trace::TrackId track, NameId name, Nanos from, Nanos to, std::string_view arguments = {}) {
        scratch_.track(track).enter_with(name, arguments, from);
        scratch_.track(track).exit(to);
    }

    void request(const std::function<void()>& more = [] {}) {
        scratch_.track().enter(scratch_.name("request"), now_);
        call(0, scratch_.name("work"), now_, now_ + 10'000);
        now_ += 10'000;
        more();
        scratch_.track().exit(now_);
        now_ += 1000;
    }

    void typical(int count) {
        while (count-- > 0) request();
    }

    // run(), sample() and chosen() each advance the clock by `length`.
    void run(const std::string& name, Nanos length, Nanos preempted = 0) {
        if (preempted > 0) preempt(0, now_, preempted);
        call(0, scratch_.name(name), now_, now_ + length + preempted);
        now_ += length + preempted;
    }
    void sample(std::initializer_list<std::string> frames, Nanos length, trace::CodeOwner owner = {}) {
        trace::TrackWriter& track = beside(0, trace::Track::Type::kSamples);
        for (const Nanos end = now_ + length; now_ < end; now_ += kPeriod) {
            for (const std::string& frame : frames) track.enter(scratch_.name(frame), now_ + kPeriod / 2);
            track.note(trace::kSampleNote, trace::encode({.owner = owner, .weight = kPeriod}),
                       now_ + kPeriod / 2);
            while (!track.frames().empty()) track.exit(now_ + kPeriod / 2);
            track.cut();  // a sample lies within one block
        }
    }

    void chosen(const std::string& name, Nanos length, uint64_t weight) {
        scratch_.track().enter(scratch_.name(name), now_);
        scratch_.track().note(trace::kWeightNote, trace::weight_note(weight), now_);
        scratch_.track().exit(now_ += length);
        counted_[scratch_.name(name)] += weight - 1;
    }

    // The tracks from 4 on lie beside those of threads.
    trace::TrackWriter& beside(trace::TrackId thread, trace::Track::Type type) {
        const trace::TrackId id = 4 + 2 * thread + (type == trace::Track::Type::kSamples);
        trace::TrackWriter& track = scratch_.track(id);
        scratch_.file().write(trace::Track{.id = id, .type = type, .tid = static_cast<int>(101 + thread)});
        return track;
    }

    void preempt(trace::TrackId thread, Nanos from, Nanos length) {
        trace::TrackWriter& track = beside(thread, trace::Track::Type::kOffCpu);
        track.enter(special("preempted", trace::Kind::kSched, Activity::kPreempted), from);
        track.exit(from + length);
    }

    // Thread 1 does something with the mutex held, for which a request waits.
    void wait_for(const std::function<Nanos()>& held) {
        std::string mutex;
        trace::append_argument(mutex, {"mutex", trace::Address{0x1000}});
        request([&] {
            const Nanos end = held();
            call(1, special("unlock", trace::Kind::kLibrary, Activity::kUnlock), end, end + 100, mutex);
            call(0, special("lock", trace::Kind::kLibrary, Activity::kLock), now_, end + 200, mutex);
            now_ = end + 200;
        });
    }

    std::vector<std::string> descriptions(const std::string& name = "request") {
        std::vector<std::string> words;
        for (const CauseGroup& group : explain(name).groups) words.push_back(group.description);
        return words;
    }

    Explanation explain(const std::string& name = "request") {
        for (const auto& [id, calls] : counted_) {
            const trace::Count count{id, calls};
            scratch_.file().write_counts(0, 0, now_, {&count, 1});
        }
        const trace::Trace& trace = trace_.emplace(scratch_.finish());
        return explain_slow_calls(Selection(trace, {}, Selection::Ends::kEverywhere),
                                  match_names(trace, {&name, 1}), std::nullopt);
    }

    ScratchTrace scratch_{
        {.block_events = 7, .recording = {.host = "here", .realtime_start = 1, .timed_call_cost_ns = 40}}};
    std::map<NameId, uint64_t> counted_;
    std::optional<trace::Trace> trace_;
    Nanos now_ = 0;
};

TEST_F(Why, LugesOwnWaitIsNotTheProgramsFault) {
    const NameId wait = special("luge: waiting for the recorder", trace::Kind::kLuge);
    typical(300);
    request([&] {
        call(0, wait, now_, now_ + 5 * kMs);
        now_ += 5 * kMs;
    });
    const Explanation explanation = explain();
    ASSERT_EQ(explanation.groups.size(), 1);
    EXPECT_EQ(explanation.groups[0].cause.type, Type::kLuge);
    EXPECT_NEAR(explanation.groups[0].median_extra_ns, 5 * kMs, 1000);
}

TEST_F(Why, ALockIsBlamedOnWhoeverHeldItLongestAndALateWakingOnNobody) {
    const NameId lock = special("lock", trace::Kind::kLibrary, Activity::kLock);
    const NameId unlock = special("unlock", trace::Kind::kLibrary, Activity::kUnlock);
    std::string mutex;
    trace::append_argument(mutex, {"mutex", trace::Address{0x1000}});
    auto hold = [&](trace::TrackId track, const std::string& name, Nanos from, Nanos to) {
        call(track, scratch_.name(name), from, to);
        call(track, unlock, to, to + 100, mutex);
    };
    typical(300);
    request([&] {
        hold(1, "brief", now_, now_ + kMs);
        hold(2, "lengthy", now_ + kMs, now_ + 9 * kMs);
        call(0, lock, now_, now_ + 10 * kMs, mutex);
        now_ += 10 * kMs;
    });
    request([&] {
        hold(1, "brief", now_, now_ + kMs / 20);
        call(0, lock, now_, now_ + 4 * kMs, mutex);
        now_ += 4 * kMs;
    });
    const Explanation explanation = explain();
    ASSERT_EQ(explanation.groups.size(), 2);
    const Cause& cause = explanation.groups[0].cause;
    EXPECT_EQ(cause.type, Type::kLock);
    EXPECT_THAT(explanation.groups[0].description, HasSubstr("held by thread thread2 (103) in lengthy"));
    EXPECT_EQ(explanation.groups[1].cause.type, Type::kPreempted);
}

TEST_F(Why, ManySlowCallsAreEstimatedAndOneOutlierHidesNone) {
    for (int round = 0; round < 3000; round++) {
        typical(3);
        request([&] { run(round % 3 == 0 ? "third" : "rest", 100'000); });
    }
    request([&] { run("outlier", 100'000 * kMs); });
    const Explanation explanation = explain();
    EXPECT_EQ(std::llround(explanation.slow_calls), 3001);
    std::map<std::string, std::pair<double, bool>> groups;
    for (const CauseGroup& group : explanation.groups)
        groups[trace_->names[group.cause.subject.value_or(0)].text] = {group.calls, group.is_estimated};
    using ::testing::DoubleNear, ::testing::Pair;
    EXPECT_THAT(groups, ::testing::ElementsAre(Pair("outlier", Pair(1, false)),
                                               Pair("rest", Pair(DoubleNear(2000, 150), true)),
                                               Pair("third", Pair(DoubleNear(1000, 150), true))));
}

TEST_F(Why, WorkComesBeforeTheScheduler) {
    typical(300);
    request([&] { run("rebuild", 80 * kMs, 3000 * kMs); });
    request([&] { run("work", 0, 8 * kMs); });
    request([&] { run("log", 2000, 8 * kMs); });
    EXPECT_THAT(descriptions(),
                ElementsAre("ran rebuild, which typical calls do not; also preempted for 3.00 s",
                            "preempted: ready to run, but off the CPU"));
}

TEST_F(Why, AHoldersWorkComesBeforeTheSchedulerToo) {
    scratch_.track(1);
    scratch_.file().write(trace::Track{.id = 1, .tid = 102, .name = "loader"});
    typical(300);
    for (Nanos work : {10 * kMs, kMs / 100}) {
        wait_for([&] {
            preempt(1, now_, 50 * kMs);
            call(1, scratch_.name("reload"), now_, now_ + 50 * kMs + work);
            return now_ + 50 * kMs + work;
        });
    }
    EXPECT_THAT(descriptions(),
                ElementsAre("waited for mutex 0x1000, held by thread loader (102) in reload, which was also "
                            "preempted for 50.0 ms",
                            "waited for mutex 0x1000, held by thread loader (102), which was preempted"));
}

TEST_F(Why, ARowsFigureDescribesAllItsCalls) {
    typical(300);
    for (Nanos length = 500'000; length < 2000 * kMs; length += length / 2)
        request([&] { run("flush", length); });
    std::set<std::string> words;
    const Explanation explanation = explain();
    for (const CauseGroup& group : explanation.groups) {
        EXPECT_LE(group.most_extra_ns, 8 * group.least_extra_ns);
        EXPECT_TRUE(words.insert(group.description).second) << group.description;
    }
    EXPECT_EQ(explanation.slow_calls, 21);
    EXPECT_LE(explanation.groups.size(), 7);
}

TEST_F(Why, PathsThatDifferOnlyInStandardFramesAreOneRow) {
    typical(300);
    for (const char* wrapper :
         {"std::function<void ()>::operator()() const", "void __gnu_cxx::call<int>(int)"}) {
        wait_for([&] {
            trace::TrackWriter& holder = scratch_.track(1);
            for (const char* name : {"core::update()", wrapper, "reload"})
                holder.enter(scratch_.name(name), now_);
            while (!holder.frames().empty()) holder.exit(now_ + 5 * kMs);
            return now_ + 5 * kMs;
        });
    }
    EXPECT_THAT(
        descriptions(),
        ElementsAre("waited for mutex 0x1000, held by thread thread1 (102) in core::update > reload"));
}

TEST_F(Why, UntimedCalleesAreNotTheCallersOwnCode) {
    counted_[scratch_.name("probe")] = 1000;
    typical(300);
    request([&] { sample({"request", "probe"}, 9 * kMs); });
    request([&] { sample({"request"}, 8 * kMs); });
    request([&] { sample({"request"}, 7 * kMs, trace::CodeOwner::kStub); });
    request([&] { now_ += 6 * kMs; });
    EXPECT_THAT(descriptions(),
                ElementsAre("ran longer in probe's own code", "ran longer in request's own code",
                            "delayed by Luge itself, in timing and counting calls",
                            "unexplained: the time passed in request or what it calls"));
}

TEST_F(Why, AChosenCallIsNoOtherCode) {
    typical(300);
    request([&] {
        chosen("hash", 50, 4096);
        now_ += 100'000;
    });
    request([&] { chosen("hash", 100'000, 4096); });
    EXPECT_THAT(descriptions(), ElementsAre("unexplained: no call or wait stands out"));
}

TEST_F(Why, AChosenCallStandsForOthers) {
    for (int call = 0; call < 1000; call++) chosen("find", 50'000, 1);
    for (int call = 0; call < 100; call++) chosen("find", 100, 1000);
    const Explanation explanation = explain("find");
    EXPECT_NEAR(explanation.durations.percentile(50), 100, 2);
    EXPECT_EQ(explanation.timed_calls + explanation.counted_calls, 101'000);
    EXPECT_EQ(explanation.slow_calls, 1000);
    // No interrupts take that much of the time.
    ASSERT_EQ(explanation.groups.size(), 1);
    EXPECT_EQ(explanation.groups[0].cause.type, Type::kMoreWork);
}

TEST_F(Why, ARunOfSamplesIsOneCallOnlyIfALoopWouldHaveShown) {
    scratch_.track().enter(scratch_.name("main"), 0);
    for (int round = 0; round < 200; round++) {
        chosen("find", 120, 10'000);
        sample({"main", "find"}, round == 100 ? 40 * kMs : round % 4 * kMs);
    }
    scratch_.track().exit(now_);
    const Explanation explanation = explain("find");
    ASSERT_EQ(explanation.groups.size(), 1);
    EXPECT_EQ(explanation.groups[0].calls, 1);
    EXPECT_NEAR(explanation.groups[0].median_extra_ns, 40 * kMs, 2 * kPeriod);
    EXPECT_THAT(explanation.groups[0].description, HasSubstr("ran longer in find's own code"));
}

}  // namespace
}  // namespace luge::testing
