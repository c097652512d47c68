// What the messages of threads do to the trace.
#include <gmock/gmock.h>

#include "recorder/played_recording.h"

namespace luge::recorder {
namespace {

using channel::MessageType;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Dispatcher, NamesAThreadByItsHandleInOrderOfTime) {
    PlayedRecording recording;
    PlayedThread& first = recording.start_thread(7, 1);
    PlayedThread& second = recording.start_thread(8, 2);
    first.send(MessageType::kThreadName, 30, channel::ThreadName{8, "later"}, "");
    second.send(MessageType::kOwnName, 20, "earlier");
    const trace::Trace& trace = recording.finish(100);
    ASSERT_EQ(trace.tracks.size(), 2U);
    EXPECT_EQ(trace.tracks[0].name, "app");
    EXPECT_EQ(trace.tracks[1].name, "later");
}

TEST(Dispatcher, GivesAForksChildTheCallsThatWereOpen) {
    PlayedRecording recording;
    PlayedThread& parent = recording.start_thread(7, 1);
    parent.enter(0, 0x900, 10);
    parent.send(MessageType::kFork, 20, channel::Fork{42}, "");
    recording.run_round(25);
    EXPECT_TRUE(recording.collector().dispatcher().awaits_child(0));
    PlayedThread& child = recording.start_thread(8, 30, 42);
    child.enter(1, 0x800, 40);
    child.exit(0x800, 50);
    recording.finish(100);
    EXPECT_FALSE(recording.collector().dispatcher().awaits_child(0));
    EXPECT_THAT(recording.calls(), Contains("8 .f1 40-50"));
}

TEST(Dispatcher, LetsAnotherThreadEndARange) {
    PlayedRecording recording;
    PlayedThread& first = recording.start_thread(7, 1);
    PlayedThread& second = recording.start_thread(8, 2);
    first.define_phase(1, "request", 5);
    second.send(MessageType::kRange, 60, channel::RangeEnd{9, 0}, "");
    first.send(MessageType::kRange, 10, channel::RangeEnd{9, 1}, "");
    recording.finish(100);
    EXPECT_THAT(recording.calls(), ElementsAre("0 request 10-60"));
}

TEST(Dispatcher, PutsAWaitForRoomAmongTheCalls) {
    PlayedRecording recording;
    PlayedThread& thread = recording.start_thread(7, 1);
    thread.enter(0, 0x900, 10);
    thread.send(MessageType::kWaitedForRoom, 50, channel::Waited{20}, "");
    thread.exit(0x900, 60);
    recording.finish(100);
    EXPECT_THAT(recording.calls(), ElementsAre("7 f0 10-60", "7 .luge: waiting for the recorder 20-50"));
    EXPECT_EQ(recording.collector().cost_of_ended_threads().waited, 30);
}

TEST(Dispatcher, TakesAnUnknownMessageForDamage) {
    PlayedRecording recording;
    recording.start_thread(7, 1).send(MessageType{200}, 5, "");
    recording.finish(100);
    EXPECT_THAT(recording.gaps(), ElementsAre(HasSubstr("overwrote")));
}

}  // namespace
}  // namespace luge::recorder
