// The recorder's view of one thread's part of the channel.
#pragma once

#include <array>
#include <chrono>

#include "channel/layout.h"
#include "support/file.h"

namespace luge::recorder {

class ThreadBuffer {
public:
    // `flags` are those of mmap. Throws an Error.
    ThreadBuffer(const File& file, channel::BufferLocation location, uint32_t segment_count, int flags);

    uint8_t* head() const { return head_.data(); }
    channel::ThreadHeader& header() const { return *reinterpret_cast<channel::ThreadHeader*>(head()); }
    // Where offset 0 of the segment lies. Throws an Error.
    const uint8_t* segment(uint32_t index);

    // Allocate or free the file's pages between two offsets in the buffer.
    bool reserve(size_t from, size_t to) const;
    bool release(size_t from, size_t to) const;
    // Frees and unmaps all that a new thread does not have.
    bool release_growth();

    // The pages of segments beyond the short one.
    uint32_t segment_pages() const;
    // Frees the segments from index `first` on that the thread is not using.
    void take_unused_segments(uint32_t first);
    // Whether the thread has stayed in one segment for a while, as far as earlier calls of is_idle() saw.
    bool is_idle(std::chrono::steady_clock::time_point now);

    const channel::BufferLocation location;
    const uint32_t segments;
    uint32_t generation = 0;        // how often it has been recycled
    uint32_t free_list_number = 0;  // its sequence number when it was last put in the free list
    bool is_free = false;

private:
    uint64_t start() const { return uint64_t{location.page} * channel::kPageSize; }
    uint32_t used_segments() const { return std::min(header().segments.load(), segments); }

    const File& file_;
    const int flags_;
    Mapping head_;
    std::array<Mapping, channel::Extent::kMost> extents_;
    uint32_t seen_sequence_ = 0;
    std::chrono::steady_clock::time_point seen_since_;
};

}  // namespace luge::recorder
