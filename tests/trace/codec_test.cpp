// What the writer is given, the reader gives back.
#include <gmock/gmock.h>

#include <algorithm>

#include "trace/block_reader.h"
#include "trace/call_ends.h"
#include "trace/random_run.h"

namespace luge::testing {
namespace {

using namespace trace;
using ::testing::ElementsAre;

std::vector<Span> first_spans(const Trace& trace) {
    const CallEnds ends(trace, 0, trace.end);
    BlockReader reader(trace);
    std::vector<Span> first;
    for (const Block& block : trace.event_blocks) {
        const std::span<Span> spans = reader.spans(block);
        ends.complete(block, spans, reader.moves(), reader.notes());
        std::ranges::copy_if(spans, std::back_inserter(first), &Span::begins_call);
    }
    return first;
}

TEST(Codec, RandomRunsComeBackCallForCall) {
    using Row = std::tuple<Nanos, std::string, StackId, size_t, Nanos, Nanos, Outcome>;
    for (unsigned seed = 0; seed < 100; seed++) {
        const RandomRun run(seed);
        std::multiset<Row> expected;
        for (const TrueCall& call : run.calls) {
            if (call.inherited) continue;
            expected.emplace(call.start, call.name, call.stack, call.callers.size(), call.end, call.running,
                             call.outcome);
        }
        const Trace trace(run.folder());
        std::multiset<Row> read;
        for (const Span& span : first_spans(trace))
            read.emplace(span.start, trace.names[span.name].text, span.stack, span.depth, span.end,
                         span.duration(), span.outcome);
        ASSERT_EQ(read, expected) << "seed " << seed;
        ASSERT_TRUE(trace.complete()) << "seed " << seed;
    }
}

TEST(Codec, DeltasAroundTheEscapeAreExactForAnyStep) {
    for (const uint32_t step : {1U, 3U, 10U, 1000U, kMaxClockStep - 1}) {
        ScratchTrace scratch({.recording = {.clock_step_ns = step}});
        std::vector<Nanos> expected;
        Nanos now = 0;
        for (const Nanos steps : {0, 1, 127, 254, 255, 256, 383, 1 << 30}) {
            expected.push_back(steps * step);
            scratch.track().enter(scratch.name("f"), now);
            EXPECT_EQ(scratch.track().exit(now += expected.back()), expected.back());
        }
        std::vector<Nanos> read;
        for (const Span& span : first_spans(Trace(scratch.finish()))) read.push_back(span.duration());
        EXPECT_EQ(read, expected) << "step " << step;
    }
}

TEST(Codec, TimeThatRunsBackwardsStandsStill) {
    ScratchTrace scratch;
    const std::vector<Span> spans = first_spans(Trace(scratch.play("100:f 90:) 120:g 130:) 140:)").finish()));
    ASSERT_EQ(spans.size(), 2);
    EXPECT_EQ(spans[0].duration(), 0);
    EXPECT_EQ(spans[1].start, 120);
}

TEST(Codec, NamesBeyondSixteenBits) {
    ScratchTrace scratch;
    for (const NameId id : {kNearNames - 1, kNearNames, NameId{300'000}}) {
        scratch.file().write(Name{.id = id, .text = std::to_string(id)});
        scratch.track().enter(id, id);
    }
    const Trace trace(scratch.finish());
    std::vector<std::string> names;
    for (const Span& span : first_spans(trace)) names.push_back(trace.names[span.name].text);
    EXPECT_THAT(names, ElementsAre("65527", "65528", "300000"));
}

TEST(Codec, DeepRecursionTakesLinearSpace) {
    constexpr Nanos kDepth = 200'000;
    ScratchTrace scratch({.block_events = 100});
    const NameId name = scratch.name("dive");
    for (Nanos time = 0; time < kDepth; time++) scratch.track().enter(name, time);
    for (Nanos time = kDepth; time < 2 * kDepth; time++) scratch.track().exit(time);
    const Trace trace(scratch.finish());
    EXPECT_LT(trace.event_blocks.size(), 20);
    const std::vector<Span> spans = first_spans(trace);
    ASSERT_EQ(spans.size(), kDepth);
    EXPECT_EQ(spans.front().duration(), 2 * kDepth - 1);
    EXPECT_EQ(spans.back().depth, kDepth - 1);
}

TEST(Codec, NotesKeepTheirBytesTimeAndCall) {
    const std::string bytes("a\0\xff", 3);
    ScratchTrace scratch;
    scratch.track().note(7, "outside", 5);
    scratch.play("10:f 20:g").track().note(1 << 20, bytes, 25);
    const Trace trace(scratch.finish());
    BlockReader reader(trace);
    reader.spans(trace.event_blocks.at(0));
    using Row = std::tuple<Nanos, uint32_t, std::string, std::optional<uint32_t>>;
    std::vector<Row> notes;
    for (const Note& note : reader.notes()) notes.emplace_back(note.time, note.type, note.bytes, note.span);
    EXPECT_THAT(notes, ElementsAre(Row(5, 7, "outside", std::nullopt), Row(25, 1 << 20, bytes, 1)));
}

TEST(Codec, TheLastDescriptionHolds) {
    ScratchTrace scratch;
    scratch.file().write(Process{.pid = 100,
                                 .command = {"app", "", "\xff"},
                                 .end = {.how = ProcessEnd::How::kExit, .code = 0, .tid = 101}});
    scratch.file().write(Channel{"/dev/shm/channel", 99});
    const Trace trace(scratch.finish());
    ASSERT_EQ(trace.processes.size(), 1);
    EXPECT_THAT(trace.processes[0].command, ElementsAre("app", "", "\xff"));
    EXPECT_EQ(trace.processes[0].end.code, 0);
    EXPECT_EQ(trace.processes[0].end.signal, std::nullopt);
    EXPECT_EQ(trace.files[0].channel->path, "/dev/shm/channel");
}

TEST(Codec, FilesShareNamesAndOneClock) {
    ScratchTrace first({.recording = {.host = "a", .realtime_start = 5000, .monotonic_start = 100}});
    ScratchTrace same_host({.recording = {.host = "a", .realtime_start = 1, .monotonic_start = 400}});
    ScratchTrace other_host({.recording = {.host = "b", .realtime_start = 4000, .monotonic_start = 9}});
    first.play("10:f 20:)").finish();
    same_host.play("10:g 20:f 30:) 40:)").finish();
    other_host.play("10:f 20:)").finish();
    std::filesystem::copy(same_host.path(), first.folder() / "t.luge");
    std::filesystem::copy(other_host.path(), first.folder() / "u.luge");

    const Trace trace(first.folder());
    std::vector<std::pair<Nanos, NameId>> starts;
    for (const Span& span : first_spans(trace)) starts.emplace_back(span.start, span.name);
    EXPECT_EQ(starts, (decltype(starts){{10, 1}, {1010, 1}, {1310, 2}, {1320, 1}}));
    EXPECT_EQ(trace.modules.size(), 1);
    EXPECT_EQ(trace.processes.size(), 3);
}

TEST(Codec, AFunctionWithoutANameIsItsAddressUnlessOneIsFound) {
    ScratchTrace scratch;
    scratch.file().write(Name{.id = 0, .module = 0, .address = 0x1f40});
    scratch.file().write(Name{.id = 1, .module = 0, .address = 0x2000});
    const Trace trace(scratch.finish(), [](const Module&, Name& name) {
        if (name.address == 0x2000) name.text = "found";
    });
    EXPECT_EQ(trace.names.at(1).text, "app+0x1f40");
    EXPECT_EQ(trace.names.at(2).text, "found");
}

}  // namespace
}  // namespace luge::testing
