// A question about a few names skips the blocks that lack them, and no others.
#include "analysis/block_names.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "analysis/event_rows.h"
#include "trace/block.h"
#include "trace/random_run.h"

namespace luge::testing {
namespace {

using namespace analysis;

std::vector<uint8_t> marks_for(const trace::Trace& trace, std::string_view text) {
    std::vector<uint8_t> marks;
    marks.reserve(trace.names.size());
    for (const trace::Name& name : trace.names) marks.push_back(name.text == text);
    return marks;
}

std::multiset<Nanos> starts_of(const trace::Trace& trace, std::string_view text) {
    const Selection selection(trace, {}, Selection::Ends::kEverywhere);
    EventRows rows(selection);
    trace::BlockReader reader(trace);
    const RowTest test{.names = marks_for(trace, text)};
    std::multiset<Nanos> starts;
    EventBatch batch;
    for (size_t block = 0; block < selection.blocks().size(); block++) {
        rows.read(block, test, reader, batch);
        for (const EventRow& row : batch.rows)
            if (!row.inherited) starts.insert(row.start);
    }
    return starts;
}

TEST(BlockNames, NoCallOfARandomRunIsSkipped) {
    for (unsigned seed = 0; seed < 60 && !HasFailure(); seed++) {
        const RandomRun run(seed, false);
        const trace::Trace trace(run.folder());
        std::map<std::string, std::multiset<Nanos>> expected;
        for (const TrueCall& call : run.calls)
            if (!call.inherited) expected[call.name].insert(call.start);
        for (const auto& [name, starts] : expected) EXPECT_EQ(starts_of(trace, name), starts) << seed << name;
    }
}

// Three threads, so that each has a block. Only the second calls `rare`.
const std::filesystem::path& write_three_blocks(ScratchTrace& scratch) {
    for (trace::TrackId track : {0, 2}) {
        for (Nanos time = 0; time < 9000; time += 1 + time * time % 97) {
            scratch.track(track).enter(scratch.name("usual"), time);
            scratch.track(track).exit(time);
        }
        if (track == 0) scratch.play("10:usual 20:rare 30:) 40:)", 1);
    }
    return scratch.finish();
}

TEST(BlockNames, TheFirstScanDecodesNoBlockThatLacksTheName) {
    ScratchTrace scratch;
    const trace::Trace sound(write_three_blocks(scratch));
    // The first block now ends before its events do, which only decoding them shows.
    trace::Block block =
        *std::ranges::find(sound.event_blocks, 0U, [](auto& each) { return each.header.track; });
    block.header.to = block.header.from;
    block.header.header_checksum = trace::header_checksum(block.header);
    write_bytes(scratch.path(),
                read_bytes(scratch.path())
                    .replace(block.offset, sizeof block.header, trace::bytes_of(&block.header)));

    const trace::Trace trace(scratch.folder());
    EXPECT_EQ(starts_of(trace, "rare"), std::multiset<Nanos>{20});
    EXPECT_TRUE(trace.complete());
    starts_of(trace, "usual");
    EXPECT_FALSE(trace.complete());
}

TEST(BlockNames, TheIndexSparesReadingThemAndIsNeverNeeded) {
    ScratchTrace scratch;
    const trace::Trace trace(write_three_blocks(scratch));
    const std::vector<uint8_t> rare = marks_for(trace, "rare");
    auto tracks_to_read = [&] {
        const BlockNames names(trace, 0);
        std::set<trace::TrackId> tracks;
        for (const trace::Block& block : trace.event_blocks)
            if (names.may_have(block, rare)) tracks.insert(block.header.track);
        return tracks;
    };
    EXPECT_EQ(tracks_to_read().size(), 3);

    BlockNames names(trace, 0);
    trace::BlockReader reader(trace);
    for (const trace::Block& block : trace.event_blocks) names.has(block, marks_for(trace, "usual"), reader);
    names.save();
    EXPECT_EQ(tracks_to_read(), std::set<trace::TrackId>{1});

    const std::filesystem::path index = scratch.folder() / "names.luge-index";
    std::string bytes = read_bytes(index);
    bytes.back()++;
    write_bytes(index, bytes);
    EXPECT_EQ(tracks_to_read().size(), 3);
}

}  // namespace
}  // namespace luge::testing
