#include "recorder/ring_reader.h"

#include "recorder/channel_file.h"

namespace luge::recorder {

using channel::kSegmentCount;
using channel::kSegmentSize;
using channel::Record;

bool RingReader::look() {
    channel::Position position = header().position.load(std::memory_order_acquire);
    // A full segment reads as the very start of the next.
    uint32_t sequence = position.sequence + (position.offset == 0 ? 1 : 0);
    bool sound = position.started == 1 && position.offset % sizeof(Record) == 0 &&
                 sequence - sequence_ <= kSegmentCount &&
                 (sequence != sequence_ || position.offset >= offset_);
    if (sound) {
        end_sequence_ = sequence;
        end_offset_ = position.offset;
    }
    if (header().finished_segments.load() != sequence_) header().finished_segments.store(sequence_);
    return sound;
}

size_t RingReader::backlog() const {
    return ((end_sequence_ - sequence_) * kSegmentSize + end_offset_ - offset_) / sizeof(Record);
}

std::span<const Record> RingReader::next_run() {
    uint32_t end = sequence_ == end_sequence_ ? end_offset_ : kSegmentSize;
    if (end == 0) return {};
    if (offset_ == 0) {
        segment_ = header().segment_at[sequence_ % kSegmentCount] % kSegmentCount;
        offset_ = channel::segment_first_offset(segment_);
    }
    if (end <= offset_) return {};
    return {reinterpret_cast<const Record*>(area_ + channel::segment_base(segment_) + offset_),
            (end - offset_) / sizeof(Record)};
}

void RingReader::consume(size_t records) {
    offset_ += records * sizeof(Record);
    if (offset_ < kSegmentSize) return;
    offset_ = 0;
    header().finished_segments.store(++sequence_);
    if (sequence_ % (kSegmentCount / 4) == 0) wake_writer();
}

void RingReader::wake_writer() const {
    if (header().waits.load() != 0 && header().waits.exchange(0) != 0) wake_all(header().finished_segments);
}

}  // namespace luge::recorder
