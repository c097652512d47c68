#include "runtime/thread_buffers.h"

#include "runtime/connection.h"

namespace luge::runtime {
namespace {

using channel::Extent;

// The mappings of the launcher's buffers, listed in memory that fork keeps. Each entry is an address, with 0
// for a head or its extent's index plus one in the low bits.
constexpr size_t kMostListed = 16384;
std::atomic<uintptr_t> listed[kMostListed];
std::atomic<size_t> listed_count;

size_t size_of(uint32_t part) { return part == 0 ? channel::kHeadSize : Extent{1U << (part - 1)}.size(); }

void list(const ThreadSlot& slot, const uint8_t* start, uint32_t part) {
    if (slot.connection != &launcher) return;
    if (const size_t index = listed_count.fetch_add(1); index < kMostListed)
        listed[index].store(reinterpret_cast<uintptr_t>(start) | part);
}

void unmap(uint8_t*& start, uint32_t part) {
    if (start != nullptr) sys(SYS_munmap, start, size_of(part));
    start = nullptr;
}

}  // namespace

bool map_head(ThreadSlot& slot, uint32_t page) {
    slot.buffer = slot.connection->map(page, channel::kHeadSize, PROT_READ | PROT_WRITE);
    if (slot.buffer == nullptr) return false;
    slot.page = page;
    list(slot, slot.buffer, 0);
    return true;
}

uint8_t* map_segment(ThreadSlot& slot, uint32_t segment) {
    if (segment == 0) return slot.buffer + channel::segment_base(0);
    const Extent extent = Extent::of(segment);
    uint8_t*& start = slot.extents[extent.index()];
    if (start == nullptr) {
        start = slot.connection->map(slot.page + extent.start() / kPageSize, extent.size(),
                                     PROT_READ | PROT_WRITE);
        if (start == nullptr) return nullptr;
        list(slot, start, extent.index() + 1);
    }
    return start + extent.offset_of(segment);
}

void unmap_buffer(ThreadSlot& slot) {
    unmap(slot.buffer, 0);
    for (uint32_t index = 0; index < Extent::kMost; index++) unmap(slot.extents[index], index + 1);
}

void unmap_inherited_buffers() {
    const size_t count = listed_count.exchange(0);
    for (size_t index = 0; index < count && index < kMostListed; index++)
        if (const uintptr_t entry = listed[index].exchange(0); entry != 0)
            sys(SYS_munmap, entry - entry % kPageSize, size_of(entry % kPageSize));
}

void forget_inherited_buffers() { listed_count.store(0); }

}  // namespace luge::runtime
