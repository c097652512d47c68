// What a flight recorder's window keeps of each track.
#include "trace/window_choice.h"

#include <gmock/gmock.h>

#include <random>

namespace luge::trace {
namespace {

using std::nullopt;
using testing::ElementsAre;

// A live track with a piece for each of the times from `pieces` down to 1.
History live(Nanos pieces, uint64_t bytes_each) {
    History history{.live = true, .alive_until = pieces};
    for (Nanos to = pieces; to > 0; to--) history.pieces.push_back({bytes_each, to});
    return history;
}

History ended(Nanos time, uint64_t bytes) { return {.pieces = {{bytes, time}}, .alive_until = time}; }

uint64_t bytes_kept(const std::vector<History>& histories, const std::vector<Kept>& kept) {
    uint64_t bytes = 0;
    for (size_t index = 0; index < histories.size(); index++) {
        if (kept[index]) bytes += histories[index].description_bytes;
        for (size_t piece = 0; piece < kept[index].value_or(0); piece++)
            bytes += histories[index].pieces[piece].bytes;
    }
    return bytes;
}

TEST(SizeWindow, KeepsEverythingThatFits) {
    EXPECT_THAT(choose_by_size({{live(3, 10), ended(1, 60), History{.description_bytes = 10}}}, 100),
                ElementsAre(3, 1, 0));
}

TEST(SizeWindow, GivesBusyTracksEqualBytes) {
    EXPECT_THAT(choose_by_size({{live(100, 10), live(100, 50)}}, 1000), ElementsAre(50, 10));
}

TEST(SizeWindow, GivesWhatAQuietTrackLeavesToTheBusyOne) {
    EXPECT_THAT(choose_by_size({{live(1000, 100), live(20, 5), ended(1, 100)}}, 1000), ElementsAre(8, 20, 1));
}

TEST(SizeWindow, LeavesASwarmOfEndedThreadsHalfAndKeepsItsLatest) {
    std::vector<History> histories = {live(1000, 10)};
    for (Nanos time = 1; time <= 1000; time++) histories.push_back(ended(time, 10));
    const std::vector<Kept> kept = choose_by_size(histories, 1000);
    EXPECT_EQ(kept[0], 51);
    for (size_t index = 1; index <= 1000; index++) EXPECT_EQ(kept[index].has_value(), index > 951) << index;
}

TEST(SizeWindow, LetsEndedThreadsFillWhatNobodyNeeds) {
    std::vector<History> histories = {live(1, 10)};
    for (Nanos time = 1; time <= 1000; time++) histories.push_back(ended(time, 10));
    EXPECT_EQ(bytes_kept(histories, choose_by_size(histories, 1000)), 1000);
}

TEST(SizeWindow, KeepsALiveTracksDescriptionWhenNoPieceFits) {
    EXPECT_THAT(choose_by_size({{live(1, 500), ended(1, 500)}}, 100), ElementsAre(0, nullopt));
}

TEST(SizeWindow, KeepsTheEndOfAWantedCallAtAnyPrice) {
    History slow = live(100, 10);
    slow.wanted = {.start = 1, .end = 81};
    EXPECT_THAT(choose_by_size({{slow, live(100, 10)}}, 100), ElementsAre(20, 0));
}

TEST(SizeWindow, GivesAWantedCallUpToThreeQuarters) {
    History slow = live(100, 10);
    slow.wanted = {.start = 41, .end = 100};
    EXPECT_THAT(choose_by_size({{slow, live(100, 10)}}, 1000), ElementsAre(60, 40));
    slow.wanted = {.start = 1, .end = 100};
    EXPECT_THAT(choose_by_size({{slow, live(100, 10)}}, 1000), ElementsAre(75, 25));
}

TEST(SizeWindow, NeverExceedsTheBudgetNorWastesRoom) {
    for (unsigned seed = 0; seed < 200; seed++) {
        std::mt19937 random(seed);
        auto below = [&](unsigned limit) { return static_cast<Nanos>(random() % limit); };
        std::vector<History> histories(1 + below(30));
        for (History& history : histories) {
            history = live(below(40), 1 + below(300));
            history.live = below(2) == 0;
            history.description_bytes = below(30);
        }
        const uint64_t budget = 1000 + below(20'000);
        const std::vector<Kept> kept = choose_by_size(histories, budget);
        const uint64_t bytes = bytes_kept(histories, kept);
        ASSERT_LE(bytes, budget) << seed;
        for (size_t index = 0; index < histories.size(); index++) {
            const History& history = histories[index];
            ASSERT_TRUE(kept[index] || !history.live) << seed;
            const size_t next = kept[index].value_or(history.pieces.size());
            ASSERT_TRUE(next == history.pieces.size() || bytes + history.pieces[next].bytes > budget) << seed;
        }
    }
}

TEST(DurationWindow, KeepsWhatReachesTheCutoff) {
    EXPECT_THAT(choose_by_time({{live(100, 1), ended(91, 1), ended(90, 1)}}, 91),
                ElementsAre(10, 1, nullopt));
}

TEST(DurationWindow, KeepsTheLatestEventsOfASilentThread) {
    History silent = live(5, 1);
    silent.latest_events = 2;
    History lately_ended = silent;
    lately_ended.live = false;
    lately_ended.alive_until = 95;
    EXPECT_THAT(choose_by_time({{silent, lately_ended}}, 90), ElementsAre(2, 2));
}

TEST(DurationWindow, ReachesBackToTheStartOfAWantedCall) {
    History slow = live(100, 1);
    slow.wanted = {.start = 51, .end = 100};
    EXPECT_THAT(choose_by_time({{slow, live(100, 1)}}, 91), ElementsAre(50, 10));
}

}  // namespace
}  // namespace luge::trace
