// Reads one thread's ring, whatever a faulty program may have written over it.
#pragma once

#include <span>

#include "channel/layout.h"

namespace luge::recorder {

class RingReader {
public:
    explicit RingReader(uint8_t* area) : area_(area) {}

    // Notes how far the thread has written. Returns false if its position makes no sense.
    bool look();
    // Roughly how many records lie before the position that look() saw.
    size_t backlog() const;
    // The next of them that lie side by side. They are shared memory: read each once.
    std::span<const channel::Record> next_run();
    void consume(size_t records);
    // Wakes the thread if it waits for room.
    void wake_writer() const;

    uint32_t finished_segments() const { return sequence_; }
    channel::ThreadHeader& header() const { return *reinterpret_cast<channel::ThreadHeader*>(area_); }

private:
    uint8_t* area_;
    uint32_t sequence_ = 0;
    uint32_t segment_ = 0;
    uint32_t offset_ = 0;  // 0 until the segment has been looked up
    uint32_t end_sequence_ = 0;
    uint32_t end_offset_ = 0;
};

}  // namespace luge::recorder
