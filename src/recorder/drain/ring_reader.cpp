#include "recorder/drain/ring_reader.h"

#include <algorithm>

#include "recorder/base/channel_file.h"

namespace luge::recorder {

using channel::kSegmentCount;
using channel::kSegmentSize;
using channel::Record;

// Segments are released between rounds, so a round that took the whole ring would leave its thread waiting.
constexpr uint32_t kSegmentsInARound = kSegmentCount / 4;

bool RingReader::look() {
    channel::Position position = header().position.load(std::memory_order_acquire);
    // A full segment reads as the very start of the next.
    uint32_t sequence = position.sequence + (position.offset == 0 ? 1 : 0);
    const bool well_formed = position.started == 1 && position.offset % sizeof(Record) == 0;
    bool sound = well_formed && sequence - place_.sequence <= kSegmentCount &&
                 (sequence != place_.sequence || position.offset >= place_.offset);
    if (sound) {
        lags_ = sequence - place_.sequence > kSegmentsInARound;
        end_sequence_ = lags_ ? place_.sequence + kSegmentsInARound : sequence;
        end_offset_ = lags_ ? 0 : position.offset;
    } else {
        lags_ = false;
        // One side has been misled. Following the thread keeps both from waiting for each other.
        if (well_formed) seek({sequence, header().segment_at[sequence % kSegmentCount], position.offset});
    }
    return sound;
}

size_t RingReader::backlog() const {
    return ((end_sequence_ - place_.sequence) * kSegmentSize + end_offset_ - place_.offset) / sizeof(Record);
}

std::span<const Record> RingReader::next_run() {
    uint32_t end = place_.sequence == end_sequence_ ? end_offset_ : kSegmentSize;
    if (end == 0) return {};
    if (place_.offset == 0) {
        place_.segment = header().segment_at[place_.sequence % kSegmentCount] % area_.segments;
        place_.offset = channel::segment_first_offset(place_.segment);
    }
    // The short segment has no memory before its first offset.
    place_.offset = std::max(place_.offset, channel::segment_first_offset(place_.segment));
    if (end <= place_.offset) return {};
    return {reinterpret_cast<const Record*>(area_.segment(place_.segment) + place_.offset),
            (end - place_.offset) / sizeof(Record)};
}

void RingReader::consume(size_t records) {
    place_.offset += records * sizeof(Record);
    if (place_.offset < kSegmentSize) return;
    place_.offset = 0;
    place_.sequence++;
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
    return reinterpret_cast<const std::atomic<channel::LastCounted>*>(area_.head() +
                                                                      channel::kLastCountedStart)
        ->load();
}

void RingReader::seek(Place place) {
    place_ = {place.sequence, place.segment % area_.segments, static_cast<uint16_t>(place.offset & ~15U)};
    end_sequence_ = place_.sequence;
    end_offset_ = place_.offset;
}

}  // namespace luge::recorder
