// A thread's allocations and releases, and the block that holds a run of them.
//
// Whether one thread released a block before another got its address can be a matter of nanoseconds. So
// events keep the ticks of the recording's clock, which order them exactly, and their times are interpolated.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/layout.h"

namespace luge::trace {

using PathId = uint32_t;  // 0 is the empty path

// Where memory comes from. The first two have blocks, and the others have ranges, of which any part can go.
enum class Pool : uint8_t {
    kMalloc,    // and its kin, of whichever allocator
    kOwn,       // the program's own allocator
    kMapped,    // anonymous mappings
    kBreak,     // brk and sbrk
    kFile,      // mappings of files
    kReserved,  // anonymous mappings that allow no access
};
constexpr unsigned kPools = 6;
constexpr bool has_ranges(Pool pool) { return pool >= Pool::kMapped; }

enum class HeapAction : uint8_t {
    kAllocate,
    kRelease,
    kResize,   // a release by a call that is going to allocate, such as realloc or mremap
    kRestore,  // that call has failed, so the thread's latest kResize is undone
    kFail,     // an allocation has failed
    kUnmap,    // releases whatever lies in a range
    kRemap,    // allocates a range in the pool of the thread's latest kResize
    kCommit,   // turns what is reserved in a range into anonymous mappings
};

constexpr bool has_path(HeapAction action) {
    return action == HeapAction::kAllocate || action == HeapAction::kFail || action >= HeapAction::kRemap;
}

struct HeapEvent {
    int64_t ticks = 0;
    uint64_t address = 0;
    uint64_t size = 0;
    PathId path = 0;
    HeapAction action = HeapAction::kAllocate;
    Pool pool = Pool::kMalloc;
};

// The count that has the low 48 bits of `ticks`, which are all that a record holds, and lies nearest `near`.
constexpr int64_t ticks_near(int64_t near, uint64_t ticks) {
    return near + (static_cast<int64_t>((ticks - static_cast<uint64_t>(near)) << 16) >> 16);
}

constexpr uint32_t kMostHeapEvents = 1 << 16;  // in a block

// Appends a block. The header gives the track, the process in place of the calls, and the times of the first
// and the last event. The ticks must not fall.
void append_heap_events(std::string& out, BlockHeader header, std::span<const HeapEvent> events);
// Replaces `events`, whose ticks start near `near`. Throws DamagedBlock.
void decode_heap_events(const BlockHeader& header, std::string_view payload, int64_t near,
                        std::vector<HeapEvent>& events);

}  // namespace luge::trace
