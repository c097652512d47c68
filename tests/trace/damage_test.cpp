// A cut or corrupted file loses only the blocks that were hit, and says so.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "support/error.h"
#include "trace/block.h"
#include "trace/block_reader.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

using namespace trace;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Damage : public ::testing::Test {
protected:
    static constexpr int kBlocks = 5;
    static constexpr int kCallsInBlock = 4;

    Damage() {
        for (int call = 0; call < kBlocks * kCallsInBlock; call++)
            scratch_.play(fmt::format("{}:f {}:)", call * 10, call * 10 + 5));
        blocks_ = Trace(scratch_.finish()).event_blocks;
        bytes_ = read_bytes(scratch_.path());
    }

    // The calls that can be read from these bytes, and whether the trace is complete.
    std::pair<size_t, bool> read(std::string_view bytes) {
        write_bytes(scratch_.path(), bytes);
        const Trace trace(scratch_.folder());
        BlockReader reader(trace);
        size_t calls = 0;
        for (const Block& block : trace.event_blocks) calls += reader.spans(block).size();
        return {calls, trace.complete()};
    }

    static size_t end_of(const Block& block) {
        return block.offset + sizeof block.header + block.header.size;
    }

    ScratchTrace scratch_{{.block_events = size_t{2} * kCallsInBlock}};
    std::vector<Block> blocks_;
    std::string bytes_;
};

TEST_F(Damage, EveryCutKeepsTheWholeBlocksBeforeIt) {
    for (size_t size = sizeof(FileHeader); size < bytes_.size(); size++) {
        const size_t whole =
            std::ranges::count_if(blocks_, [&](const Block& block) { return end_of(block) <= size; });
        ASSERT_EQ(read(bytes_.substr(0, size)), std::pair(whole * kCallsInBlock, false)) << "size " << size;
    }
}

TEST_F(Damage, EveryWrongByteIsNoticedAndCostsAtMostItsBlock) {
    for (size_t at = 0; at < bytes_.size(); at++) {
        std::string bytes = bytes_;
        bytes[at] ^= 0x40;
        const bool in_events = at >= blocks_.front().offset && at < end_of(blocks_.back());
        ASSERT_EQ(read(bytes), std::pair(size_t{kCallsInBlock} * (kBlocks - in_events), false))
            << "byte " << at;
    }
}

TEST_F(Damage, MissingAndInsertedBytesAreSkipped) {
    const size_t inside = end_of(blocks_[1]) - 20;
    const auto expected = std::pair(size_t{kCallsInBlock} * (kBlocks - 1), false);
    EXPECT_EQ(read(std::string(bytes_).erase(inside, 9)), expected);
    EXPECT_EQ(read(std::string(bytes_).insert(inside, 200'000, 'x')), expected);
}

TEST_F(Damage, UnknownBlocksFieldsAndDescriptionsAreNoDamage) {
    std::string additions;
    append_block(additions, {.type = BlockType{77}}, {{"anything"}});
    // Description 99, then a module whose field 50 is unknown.
    append_block(additions, {.type = BlockType::kDescriptions},
                 {{"\x9a\x06\x01x\x12\x05\x08\x07\x90\x03\x01"}, {"a column"}});
    EXPECT_EQ(read(bytes_.insert(blocks_[2].offset, additions)),
              std::pair(size_t{kCallsInBlock} * kBlocks, true));
}

TEST_F(Damage, AColumnThatClaimsTooMuchIsNotAllocated) {
    const ColumnHeader header{.size = kMaxColumnBytes, .stored_size = 4};
    std::string storage;
    EXPECT_ANY_THROW(unpack_column(std::string(bytes_of(&header)) + "data", 0, storage));
    EXPECT_TRUE(storage.empty());
}

TEST_F(Damage, ANewerVersionIsRefusedWithTheRemedy) {
    const FileHeader newer{.version = kFormatVersion + 1, .inverted_version = ~(kFormatVersion + 1)};
    EXPECT_THAT([&] { read(bytes_.replace(0, sizeof newer, bytes_of(&newer))); },
                ThrowsMessage<Error>(HasSubstr("newer Luge")));
}

TEST_F(Damage, AnotherKindOfFileIsRefused) {
    EXPECT_THAT([&] { read(std::string(500, 'x')); }, ThrowsMessage<Error>(HasSubstr("is not a trace")));
}

TEST(CutTrace, OpenCallsAreUnfinished) {
    ScratchTrace scratch;
    scratch.play("10:main 20:work 30:) 40:hang").flush();
    const Trace trace(scratch.folder());
    BlockReader reader(trace);
    const std::span<const Span> spans = reader.spans(trace.event_blocks.at(0));
    ASSERT_EQ(spans.size(), 3);
    EXPECT_EQ(spans[0].outcome, Outcome::kUnfinished);
    EXPECT_EQ(spans[0].duration(), 30);
    EXPECT_EQ(spans[1].outcome, Outcome::kReturned);
    EXPECT_FALSE(trace.complete());
}

TEST(CutTrace, AFullDiskLeavesAReadableFileAndAReason) {
    ScratchTrace scratch;
    scratch.play("10:f 20:)").flush();
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight{scratch.file().bytes_written() + 60, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tight);
    scratch.play("30:f 40:)").flush();
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);

    const Trace trace(scratch.play("50:f 60:)").finish());
    EXPECT_THAT(scratch.file().failure(), ::testing::Optional(HasSubstr("File too large")));
    EXPECT_EQ(BlockReader(trace).spans(trace.event_blocks.at(0)).size(), 1);
    EXPECT_EQ(trace.lost_events(), 2);
    EXPECT_FALSE(trace.complete());
}

}  // namespace
}  // namespace luge::testing
