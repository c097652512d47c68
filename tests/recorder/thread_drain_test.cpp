// What the records in a ring become in the trace.
#include <gmock/gmock.h>

#include "recorder/played_recording.h"

namespace luge::recorder {
namespace {

using channel::LabelUse;
using channel::Probe;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(ThreadDrain, RebuildsCallsAcrossRounds) {
    PlayedRecording recording;
    PlayedThread& thread = recording.start_thread(7, 1);
    thread.enter(0, 0x900, 10);
    thread.enter(1, 0x800, 20);
    recording.run_round(25);
    thread.exit(0x800, 30);
    thread.enter(2, 0x800, 40);
    thread.exit(0x800, 45);
    thread.exit(0x900, 50);
    recording.finish(100);
    EXPECT_THAT(recording.calls(), ElementsAre("7 f0 10-50", "7 .f1 20-30", "7 .f2 40-45"));
    EXPECT_THAT(recording.gaps(), IsEmpty());
}

TEST(ThreadDrain, EndsTheCallsThatAJumpLeaves) {
    PlayedRecording recording;
    PlayedThread& thread = recording.start_thread(7, 1);
    thread.enter(0, 0x900, 10);
    thread.enter(1, 0x800, 20);
    thread.probe(Probe::kLeave, 0x780, 30, static_cast<uint32_t>(channel::Leaving::kForGood));
    thread.probe(Probe::kLand, 0x880, 35);
    thread.exit(0x900, 50);
    recording.finish(100);
    EXPECT_THAT(recording.calls(), ElementsAre("7 f0 10-50", "7 .f1 20-35"));
}

TEST(ThreadDrain, WaitsForALabelThatAnotherThreadDefinesALittleLater) {
    PlayedRecording recording;
    PlayedThread& user = recording.start_thread(7, 1);
    recording.start_thread(8, 2).define_phase(1, "load", 500);
    user.use_label(1, LabelUse::kStart, 100);
    user.use_label(1, LabelUse::kStop, 900);
    recording.finish(10'000);
    EXPECT_THAT(recording.calls(), ElementsAre("7 load 100-900"));
    EXPECT_THAT(recording.gaps(), IsEmpty());
}

TEST(ThreadDrain, ReportsGarbageOnceAndReadsOn) {
    PlayedRecording recording;
    PlayedThread& thread = recording.start_thread(7, 1);
    thread.use_label(99, LabelUse::kStart, 5);
    thread.enter(1000, 0x900, 6);
    thread.write(channel::Record::make(channel::kMessage, 0, 7,
                                       channel::message_payload(channel::MessageType::kOwnName, 4000)));
    thread.enter(0, 0x900, 10);
    thread.exit(0x900, 50);
    recording.finish(1'000'000'000);
    EXPECT_THAT(recording.calls(), ElementsAre("7 f0 10-50"));
    EXPECT_THAT(recording.gaps(), ElementsAre(HasSubstr("overwrote the event buffer of thread 7")));
}

TEST(ThreadDrain, CountsTheEntriesOfADemotedFunction) {
    PlayedRecording recording;
    PlayedThread& thread = recording.start_thread(7, 1);
    thread.enter(3, 0x900, 10);
    thread.exit(0x900, 20);
    recording.run_round(25);
    recording.collector().context().functions.demote(3);
    for (trace::Nanos time : {30, 40, 50}) thread.enter(3, 0x900, time);
    recording.finish(100);
    EXPECT_THAT(recording.calls(), ElementsAre("7 f3 10-20"));
    EXPECT_EQ(recording.collector().threads().front()->counts.written_calls(), 3U);
}

}  // namespace
}  // namespace luge::recorder
