#include "recorder/drain/ring_reader.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

namespace luge::recorder {
namespace {

using channel::Record;

constexpr size_t kBufferSize = channel::buffer_size(channel::kSegmentCount);

TEST(Record, KeepsItsFields) {
    const Record record = Record::make(5, 0x7ffd'1234'5678, 0xabcd'9876'5432'10fe, 0xfedc'ba98);
    EXPECT_EQ(record.kind(), 5U);
    EXPECT_EQ(record.stack(), channel::stack_address(0x7ffd'1234'5678));
    EXPECT_EQ(record.ticks(), 0x9876'5432'10feU);
    EXPECT_EQ(record.payload(), 0xfedc'ba98U);
}

TEST(RingReader, StaysInsideTheBufferWhateverTheHeaderSays) {
    const File file(memfd_create("buffer", 0));
    ASSERT_EQ(ftruncate(file.descriptor(), kBufferSize), 0);
    ThreadBuffer buffer(file, {}, channel::kSegmentCount, MAP_SHARED);
    RingReader reader(buffer);
    std::mt19937 random(7);
    size_t runs = 0;
    for (int round = 0; round < 3000; round++) {
        for (size_t byte = 0; byte < sizeof(channel::ThreadHeader); byte++) buffer.head()[byte] = random();
        // Mostly plausible, or nothing would ever be read.
        reader.header().position.store(
            {static_cast<uint16_t>(random() & ~(round % 5 == 0 ? 0U : 15U)), 1,
             reader.cursor().sequence + static_cast<uint32_t>(random() % 200) - 20});
        reader.poll();
        for (std::span<const Record> run; !(run = reader.next_run()).empty(); runs++) {
            const auto* first = reinterpret_cast<const uint8_t*>(run.data());
            const uint32_t segment = reader.cursor().segment;
            ASSERT_LT(segment, channel::kSegmentCount);
            ASSERT_GE(first, buffer.segment(segment) + channel::segment_first_offset(segment));
            ASSERT_LE(first + run.size_bytes(), buffer.segment(segment) + channel::kSegmentSize);
            reader.consume(run.size());
        }
    }
    EXPECT_GT(runs, 1000U);
}

}  // namespace
}  // namespace luge::recorder
