// Reads one thread's ring, whatever a faulty program may have written over it.
#pragma once

#include <span>

#include "recorder/base/thread_buffer.h"

namespace luge::recorder {

class RingReader {
public:
    explicit RingReader(ThreadBuffer& buffer) : buffer_(buffer) {}

    struct Cursor {
        uint32_t sequence = 0;
        uint32_t segment = 0;
        uint32_t offset = 0;  // 0 until the segment has been looked up
    };

    // Notes how far the thread has written. Returns false if its position makes no sense.
    bool poll();
    // Whether the backlog was so long that poll() left some of it for the next round.
    bool lags() const { return lags_; }
    // Roughly how many records lie before the position that poll() noted.
    size_t backlog() const;
    // The next unread records that are contiguous in memory. The program can still write there, so read each
    // only once.
    std::span<const channel::Record> next_run();
    void consume(size_t records);
    // Lets the thread reuse the segments before the one with that sequence number.
    void release(uint32_t sequence) const;

    channel::LastCounted last_counted() const;
    Cursor cursor() const { return cursor_; }
    void seek(Cursor cursor);
    channel::ThreadHeader& header() const { return buffer_.header(); }

private:
    ThreadBuffer& buffer_;
    Cursor cursor_;
    bool lags_ = false;
    uint32_t end_sequence_ = 0;
    uint32_t end_offset_ = 0;
};

}  // namespace luge::recorder
