// What the numbers mean, on traces small enough to check by eye.
#include <gmock/gmock.h>

#include "analysis/call_census.h"
#include "analysis/name_search.h"
#include "analysis/rank_lag.h"
#include "analysis/statistics.h"
#include "support/error.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

using namespace analysis;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(RankLag, IsNeverPutOnAThreadThatWaitsForEvents) {
    ScratchTrace scratch;
    scratch.file().write(trace::Name{.id = scratch.name("epoll_wait"),
                                     .kind = trace::Kind::kLibrary,
                                     .text = "epoll_wait",
                                     .activity = trace::Activity::kInputOutput});
    for (int rank : {0, 1})
        scratch.file().write(trace::Process{
            .id = static_cast<trace::ProcessId>(rank), .pid = 100 + rank, .rank = rank, .ranks = 2});
    for (trace::TrackId track : {2, 3}) {
        scratch.track(track);
        scratch.file().write(trace::Track{.id = track, .process = 1, .tid = static_cast<int>(200 + track)});
    }
    scratch.play("0:compute 150:)", 0).play("0:event_loop 10:epoll_wait 9000:) 9010:)", 1);
    scratch.play("0:compute 100:)", 2).play("0:event_loop 10:epoll_wait 8000:) 8010:)", 3);
    const trace::Trace trace(scratch.finish());
    EXPECT_EQ(trace.names[explain_lag(trace, {}, 0, 1).value_or(RankLag{}).name].text, "compute");
    EXPECT_FALSE(explain_lag(trace, {}, 1, 0));
}

TEST(Distribution, DeviationOfNearlyEqualHours) {
    constexpr uint64_t kHour = 3'600'000'000'000;
    Tally tally;
    for (uint64_t round = 0; round < 3000; round++) tally.add(kHour + round % 3);
    Distribution distribution;
    distribution.add(tally);
    distribution.add(tally);
    EXPECT_NEAR(distribution.deviation(), std::sqrt(4000.0 / 5999), 1e-12);
}

TEST(Distribution, EveryValueLiesInItsBucket) {
    for (uint64_t value = 0; value < uint64_t{1} << 52; value += 1 + value / 100) {
        ASSERT_LE(bucket_start(bucket_of(value)), value);
        ASSERT_GT(bucket_start(bucket_of(value) + 1), value);
    }
}

TEST(Scale, MoreNamesAndPathsThanAWorkerHolds) {
    constexpr int kNames = 150'000;
    ScratchTrace scratch;
    Nanos now = 0;
    for (const Nanos duration : {10, 1'000'000}) {
        for (int name = 0; name < kNames; name++) {
            scratch.track().enter(scratch.name(std::to_string(name)), now);
            scratch.track().exit(now += duration);
        }
    }
    const trace::Trace trace(scratch.finish());
    const Selection selection(trace, {});
    EXPECT_EQ(std::ranges::count(compute_statistics(selection).rows, 1'000'010, &NameStatistics::self_ns),
              kNames);
    const CallTree tree = build_profile(selection).tree;
    ASSERT_EQ(tree.size(), kNames + 1);
    for (NodeId id = 1; id <= kNames; id++) ASSERT_EQ(tree[id].sums.calls, 2);
}

TEST(Callers, RecursiveCallsCountWithTheOutermost) {
    ScratchTrace scratch;
    const trace::Trace trace(scratch.play("0:main 10:a 20:f 30:f 40:) 50:) 60:) 70:f 75:) 100:)").finish());
    const std::vector<std::string> globs = {"f"};
    const CallTree tree = callers_of(build_profile(Selection(trace, {})).tree, match_names(trace, globs));
    std::vector<std::string> rows;
    tree.walk([&](NodeId id, uint32_t depth) {
        rows.push_back(fmt::format("{} {} {}x {}ns", depth, trace.names[tree[id].name].text,
                                   tree[id].sums.calls, tree[id].sums.total_ns));
    });
    EXPECT_THAT(rows, ElementsAre("0 f 3x 35ns", "1 a 2x 30ns", "2 main 2x 30ns", "1 main 1x 5ns"));
}

TEST(Census, FindsTheDurationThatKeepsTheLongestCalls) {
    ScratchTrace scratch({.block_events = 2});
    const trace::Trace trace(scratch.play("0:main 10:a 20:) 20:b 520:) 600:c 800:) 1000:)").finish());
    const Selection selection(trace, {}, Selection::Ends::kEverywhere);
    for (uint64_t limit = 1; limit <= 4; limit++)
        EXPECT_EQ(count_calls(Selection(trace, {.min_duration = duration_for_at_most(selection, limit)})),
                  limit);
}

TEST(Filter, ThatMatchesNothingNamesCauseAndRemedy) {
    ScratchTrace scratch;
    const trace::Trace trace(scratch.play("0:main 10:app::parse(int) 20:) 30:)").finish());
    auto expect_error = [&](const Filter& filter, const char* message) {
        EXPECT_THAT([&] { Selection(trace, filter); }, ThrowsMessage<Error>(HasSubstr(message)));
    };
    expect_error({.only = {"mian"}}, "did you mean 'main'?");
    expect_error({.under = {"Parse"}}, "did you mean 'app::parse'?");
    expect_error({.skip = {"*"}}, "no name is left");
    expect_error({.kinds = trace::parse_kinds("gpu")}, "has only function");
    expect_error({.threads = {"7"}}, "`luge info` lists them");
    expect_error({.processes = {"other"}}, "`luge info` lists them");
    expect_error({.from = 31}, "which lasts 30 ns");
    EXPECT_THAT(Selection(trace, {.only = {"main", "zzz"}}).warnings(),
                ElementsAre(HasSubstr("'zzz' matches no name")));
}

}  // namespace
}  // namespace luge::testing
