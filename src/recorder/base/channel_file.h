// The recorder's end of the channel: makes the file, and hands out its space.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "channel/layout.h"
#include "recorder/base/thread_buffer.h"
#include "support/file.h"

namespace luge::recorder {

// Programs see the recorder as gone when this object is destroyed, or when the thread that made it dies.
class ChannelFile {
public:
    // The file goes into /dev/shm, or into `fallback` if that has too little room. Throws an Error.
    ChannelFile(const std::filesystem::path& fallback, channel::Clock clock);
    // Opens what a dead recorder has left, and changes nothing in it. Throws an Error.
    ChannelFile(std::filesystem::path path, File locked);
    ChannelFile(const ChannelFile&) = delete;
    ChannelFile& operator=(const ChannelFile&) = delete;
    ~ChannelFile();

    const std::filesystem::path& path() const { return path_; }
    channel::Control& control() const { return *reinterpret_cast<channel::Control*>(head_.data()); }
    bool was_outlived() const { return shared_state().outlived_recorder.load() != 0; }
    uint32_t snapshot_requests() const { return shared_state().snapshot_requests.load(); }
    channel::Closing closing() const { return shared_state().closing.load(); }
    // Tells a program how its own tracer has ended, and frees the rings, which its threads may keep mapped.
    void give_verdict(const std::optional<std::string>& failure) const;
    // Whether a program has written over the shared state. Then the number of lost events is unknown.
    bool was_overwritten() const { return overwritten_ || shared_state().canary.load() != channel::kMagic; }
    uint64_t lost_events() const { return was_overwritten() ? 0 : shared_state().lost_events.load(); }

    // Whether any other process has the file mapped or open. Nothing if its file system cannot tell.
    std::optional<bool> is_mapped_elsewhere() const;
    // Makes the calling thread the one whose death programs notice.
    void take_over_after_fork() const;

    // For a salvage. Null if the file has no such buffer.
    ThreadBuffer* open_buffer(channel::BufferLocation location);
    // Lets that user's programs open the file. This takes root, unless the user is Luge's own.
    void share_with(uid_t user) const { std::ignore = fchown(file_.descriptor(), user, -1); }
    // Raises the number of free buffers, since `count` threads are about to start at once.
    void expect_threads(size_t count) {
        wanted_free_buffers_ = std::clamp<size_t>(count + 1, wanted_free_buffers_, kMostFreeBuffers);
    }
    // Tops up the free list, with more buffers if threads have been starting quickly.
    void refill_free_buffers();
    // The buffers that threads have taken since the last call.
    std::vector<ThreadBuffer*> take_started();
    // Takes back the buffer of a thread that has ended. `grew` if it went beyond its first segment.
    void recycle(ThreadBuffer& buffer, bool grew);
    // Divides the memory for backlogs among that many busy threads, and counts what is left of it.
    void share_segments(size_t busy_threads);
    // Gives each counting thread the memory for that many counters. Returns false if there is none.
    bool make_room_for_counters(size_t count) const;
    // A thread's first counters; none if they have no memory.
    std::span<channel::Counter> counters(const ThreadBuffer& buffer, size_t count) const;

    // Appends a module's image to the file. Returns its first page, or nothing if there is no room.
    std::optional<uint32_t> add_image(size_t size, const std::function<bool(const File&)>& write);

    uint32_t doorbell() const { return shared_state().doorbell.load(); }
    // Rings the doorbell, which wakes the recorder for a round. Safe from any thread.
    void ring() const;
    // Returns early if the doorbell has been rung since doorbell() returned that value.
    void sleep(uint32_t doorbell, std::chrono::nanoseconds longest, bool idle) const;

private:
    static constexpr uint32_t kMostFreeBuffers = channel::kFreeListSlots / 4;

    channel::SharedState& shared_state() const {
        return *reinterpret_cast<channel::SharedState*>(head_.data() + channel::kSharedStateOffset);
    }
    bool create_in(const std::filesystem::path& folder);
    bool reserve(uint64_t offset, size_t size) const;
    uint32_t budget_pages() const;
    uint32_t pages_in_use() const;
    ThreadBuffer* new_buffer();
    size_t buffer_size() const { return channel::buffer_size(control().buffer_segments); }
    uint32_t count_unclaimed_buffers() const;

    bool live_ = true;  // false in a salvage
    bool overwritten_ = false;
    bool has_leases_ = false;
    std::filesystem::path path_;
    File file_;
    Mapping head_;
    uint64_t end_ = channel::kFirstBufferOffset;
    uint64_t room_ = 0;  // the bytes that the file system had free at the start
    uint64_t largest_backlog_ = 0;
    int64_t spare_pages_ = 0;
    std::deque<ThreadBuffer> buffers_;
    std::vector<ThreadBuffer*> free_;         // recycled, and not yet in the channel's free list
    std::vector<ThreadBuffer*> listed_free_;  // in that list, and not yet seen to have a thread
    uint32_t wanted_free_buffers_ = 8;
};

constexpr std::string_view kChannelPrefix = "luge-channel-";

void wake(const std::atomic<uint32_t>& futex, uint32_t waiters);
void wake_all(const std::atomic<uint32_t>& futex);

}  // namespace luge::recorder
