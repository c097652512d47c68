#include "recorder/drain/ring_reader.h"

#include <algorithm>

#include "recorder/base/channel_file.h"

namespace luge::recorder {

using channel::kSegmentCount;
using channel::kSegmentSize;
using channel::Record;

// Segments are released between rounds, so a round that took the whole ring would leave its thread waiting.
constexpr uint32_t kSegmentsInARound = kSegmentCount / 4;

bool RingReader::poll() {
    channel::Position position = header().position.load(std::memory_order_acquire);
    // A full segment reads as the very start of the next.
    uint32_t sequence = position.sequence + (position.offset == 0 ? 1 : 0);
    const bool well_formed = position.started == 1 && position.offset % sizeof(Record) == 0;
    bool sound = well_formed && sequence - cursor_.sequence <= kSegmentCount &&
                 (sequence != cursor_.sequence || position.offset >= cursor_.offset);
    if (sound) {
        lags_ = sequence - cursor_.sequence > kSegmentsInARound;
        end_sequence_ = lags_ ? cursor_.sequence + kSegmentsInARound : sequence;
        end_offset_ = lags_ ? 0 : position.offset;
    } else {
        lags_ = false;
        // The position and the cursor disagree, so the program has overwritten something. Following the
        // thread keeps it and the recorder from waiting for each other.
        if (well_formed) seek({sequence, header().segment_at[sequence % kSegmentCount], position.offset});
    }
    return sound;
}

size_t RingReader::backlog() const {
    return ((end_sequence_ - cursor_.sequence) * kSegmentSize + end_offset_ - cursor_.offset) /
           sizeof(Record);
}

std::span<const Record> RingReader::next_run() {
    uint32_t end = cursor_.sequence == end_sequence_ ? end_offset_ : kSegmentSize;
    if (end == 0) return {};
    if (cursor_.offset == 0) {
        cursor_.segment = header().segment_at[cursor_.sequence % kSegmentCount] % buffer_.segments;
        cursor_.offset = channel::segment_first_offset(cursor_.segment);
    }
    // The short segment has no memory before its first offset.
    cursor_.offset = std::max(cursor_.offset, channel::segment_first_offset(cursor_.segment));
    if (end <= cursor_.offset) return {};
    return {reinterpret_cast<const Record*>(buffer_.segment(cursor_.segment) + cursor_.offset),
            (end - cursor_.offset) / sizeof(Record)};
}

void RingReader::consume(size_t records) {
    cursor_.offset += records * sizeof(Record);
    if (cursor_.offset < kSegmentSize) return;
    cursor_.offset = 0;
    cursor_.sequence++;
}

void RingReader::release(uint32_t sequence) const {
    // The comparison also repairs a count that the program has overwritten.
    uint32_t finished = header().finished_segments.load();
    if (finished == sequence) return;
    for (; finished != sequence && sequence - finished <= kSegmentCount; finished++)
        header().memory[header().segment_at[finished % kSegmentCount] % kSegmentCount].store(
            channel::Memory::kUnused);
    header().finished_segments.store(sequence);
    if (header().waits.exchange(0) != 0) wake_all(header().finished_segments);
}

channel::LastCounted RingReader::last_counted() const {
    return reinterpret_cast<const std::atomic<channel::LastCounted>*>(buffer_.head() +
                                                                      channel::kLastCountedStart)
        ->load();
}

void RingReader::seek(Cursor cursor) {
    cursor_ = {cursor.sequence, cursor.segment % buffer_.segments,
               static_cast<uint16_t>(cursor.offset & ~15U)};
    end_sequence_ = cursor_.sequence;
    end_offset_ = cursor_.offset;
}

}  // namespace luge::recorder
