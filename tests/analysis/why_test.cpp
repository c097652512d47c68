// Causes that a real program cannot be made to show reliably, and bounds on what is looked at.
#include <gmock/gmock.h>

#include "analysis/name_search.h"
#include "analysis/why/explanation.h"
#include "trace/arguments.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

using namespace analysis;
using trace::Activity;
using Type = Cause::Type;

constexpr Nanos kMs = 1'000'000;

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

    Explanation explain() {
        const std::string name = "request";
        const trace::Trace& trace = trace_.emplace(scratch_.finish());
        return explain_slow_calls(Selection(trace, {}, Selection::Ends::kEverywhere),
                                  match_names(trace, {&name, 1}), std::nullopt);
    }

    ScratchTrace scratch_{{.block_events = 7}};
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
        hold(1, "brief", now_, now_ + kMs);
        call(0, lock, now_, now_ + 4 * kMs, mutex);
        now_ += 4 * kMs;
    });
    const Explanation explanation = explain();
    ASSERT_EQ(explanation.groups.size(), 2);
    const Cause& cause = explanation.groups[0].cause;
    EXPECT_EQ(cause.type, Type::kLock);
    EXPECT_EQ(trace_->tracks[cause.holder.value_or(0)].tid, 103);
    ASSERT_EQ(cause.holders_path.size(), 1);
    EXPECT_EQ(trace_->names[cause.holders_path[0]].text, "lengthy");
    EXPECT_EQ(explanation.groups[1].cause.type, Type::kPreempted);
}

TEST_F(Why, ManySlowCallsAreEstimatedAndOneOutlierHidesNone) {
    auto run = [&](const std::string& name, Nanos length) {
        request([&] {
            call(0, scratch_.name(name), now_, now_ + length);
            now_ += length;
        });
    };
    for (int round = 0; round < 3000; round++) {
        typical(3);
        run(round % 3 == 0 ? "third" : "rest", 100'000);
    }
    run("outlier", 100'000 * kMs);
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

}  // namespace
}  // namespace luge::testing
