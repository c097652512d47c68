#include "recorder/base/thread_buffer.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>

namespace luge::recorder {

using channel::Memory;

ThreadBuffer::ThreadBuffer(const File& file, channel::BufferLocation own_location, uint32_t segment_count,
                           int flags)
    : location(own_location),
      segments(segment_count),
      file_(file),
      flags_(flags),
      head_(file, start(), channel::kHeadSize, PROT_READ | PROT_WRITE, flags) {}

const uint8_t* ThreadBuffer::segment(uint32_t index) {
    if (index == 0) return head() + channel::segment_base(0);
    const auto extent = channel::Extent::of(index);
    Mapping& mapping = extents_[extent.index()];
    if (mapping.size() == 0)
        mapping = Mapping(file_, start() + extent.start(), extent.size(), PROT_READ, flags_);
    return mapping.data() + extent.offset_of(index);
}

bool ThreadBuffer::reserve(size_t from, size_t to) const {
    if (from == to) return true;
    errno = posix_fallocate(file_.descriptor(), static_cast<off_t>(start() + from),
                            static_cast<off_t>(to - from));
    return errno == 0;
}

bool ThreadBuffer::release(size_t from, size_t to) const {
    return fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                     static_cast<off_t>(start() + from), static_cast<off_t>(to - from)) == 0;
}

bool ThreadBuffer::release_growth() {
    extents_ = {};
    release(channel::segment_base(1), channel::buffer_size(segments));
    // The next thread needs counters that are zero.
    return release(channel::kPageSize, channel::kShortSegmentStart);
}

uint32_t ThreadBuffer::segment_pages() const {
    uint32_t pages = 0;
    for (uint32_t index = 1, used = used_segments(); index < used; index++)
        if (header().memory[index].load() != Memory::kNone) pages += channel::kSegmentPages;
    return pages;
}

void ThreadBuffer::take_unused_segments(uint32_t first) {
    for (uint32_t index = first, used = used_segments(); index < used; index++) {
        std::atomic<Memory>& memory = header().memory[index];
        if (Memory unused = Memory::kUnused; !memory.compare_exchange_strong(unused, Memory::kBeingTaken))
            continue;
        const bool is_freed = release(channel::segment_base(index), channel::segment_base(index + 1));
        memory.store(is_freed ? Memory::kNone : Memory::kUnused);
    }
}

bool ThreadBuffer::is_idle(std::chrono::steady_clock::time_point now) {
    constexpr std::chrono::milliseconds kIdleTime(100);
    const uint32_t sequence = header().position.load().sequence;
    if (std::exchange(seen_sequence_, sequence) != sequence) seen_since_ = now;
    return now - seen_since_ >= kIdleTime;
}

}  // namespace luge::recorder
