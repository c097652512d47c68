#include "runtime/ring.h"

#include "runtime/bytes.h"
#include "runtime/loader.h"
#include "runtime/thread_buffers.h"

namespace luge::runtime {
namespace {

using channel::kSegmentCount;
using channel::kSegmentSize;
using channel::Memory;
using channel::Record;

uint32_t offset_of(const ThreadSlot& slot) { return slot.position->load(std::memory_order_relaxed).offset; }

// A position that the program has overwritten leaves no room, so the thread starts afresh in another segment.
uint32_t room(const ThreadSlot& slot) {
    channel::Position position = slot.position->load(std::memory_order_relaxed);
    bool is_valid =
        position.started == 1 && position.sequence == slot.sequence && position.offset % sizeof(Record) == 0;
    return !is_valid || position.offset == 0 ? 0 : (kSegmentSize - position.offset) / sizeof(Record);
}

void publish(ThreadSlot& slot, uint32_t offset) {
    slot.position->store({static_cast<uint16_t>(offset), 1, slot.sequence}, std::memory_order_release);
}

void use_segment(ThreadSlot& slot, uint32_t segment) {
    slot.busy[segment] = true;
    slot.segment_at[slot.sequence % kSegmentCount] = segment;
    slot.header().segment_at[slot.sequence % kSegmentCount] = segment;
    slot.segment = map_segment(slot, segment);
    publish(slot, channel::segment_first_offset(segment));
}

void release_finished_segments(ThreadSlot& slot) {
    uint32_t finished = slot.header().finished_segments.load(std::memory_order_acquire);
    if (finished - slot.finished_segments > slot.sequence + 1 - slot.finished_segments) return;
    for (; slot.finished_segments != finished; slot.finished_segments++)
        slot.busy[slot.segment_at[slot.finished_segments % kSegmentCount]] = false;
}

bool take_from_budget(const Connection& connection, uint32_t pages, uint32_t to_leave) {
    std::atomic<int32_t>& spare = connection.shared_state->spare_pages;
    for (int32_t seen = spare.load(); seen >= static_cast<int32_t>(pages + to_leave);)
        if (spare.compare_exchange_weak(seen, seen - static_cast<int32_t>(pages))) return true;
    return false;
}

bool reserve_segment(ThreadSlot& slot, uint32_t segment) {
    if (!take_from_budget(*slot.connection, channel::kSegmentPages,
                          slot.connection->control->pages_kept_for_counters))
        return false;
    if (segment >= slot.used_segments) slot.used_segments = segment + 1;
    slot.header().segments.store(slot.used_segments);
    slot.header().memory[segment].store(Memory::kInUse);
    uint8_t* start = map_segment(slot, segment);
    if (start != nullptr && reserve_channel(start, kSegmentSize)) return true;
    slot.header().memory[segment].store(Memory::kNone);
    return false;
}

// Returns kSegmentCount if none is free.
uint32_t free_segment(ThreadSlot& slot) {
    release_finished_segments(slot);
    std::atomic<Memory>* const memory = slot.header().memory;
    for (uint32_t segment = 1; segment < slot.used_segments; segment++) {
        Memory unused = Memory::kUnused;
        if (!slot.busy[segment] && map_segment(slot, segment) != nullptr &&
            memory[segment].compare_exchange_strong(unused, Memory::kInUse))
            return segment;
    }
    const uint32_t allowance = slot.connection->control->segment_allowance.load(std::memory_order_relaxed);
    uint32_t fresh = 1;
    while (fresh < allowance && (slot.busy[fresh] || memory[fresh].load() == Memory::kBeingTaken)) fresh++;
    if (fresh < allowance && reserve_segment(slot, fresh)) return fresh;
    return slot.busy[0] ? kSegmentCount : 0;
}

// The recorder raises the number of pages and then looks which threads count, and a thread does the two in
// the other order. So at least one side reserves any new page.
bool reserve_counters(ThreadSlot& slot) {
    const std::atomic<uint32_t>& pages = slot.connection->control->counter_pages;
    if (const uint32_t wanted = pages.load(); wanted > 0 && !take_from_budget(*slot.connection, wanted, 0))
        return false;
    slot.header().counts.store(1);
    const uint32_t wanted = pages.load();
    if (wanted == 0 || reserve_channel(slot.buffer + kPageSize, wanted * kPageSize)) return true;
    slot.header().counts.store(0);
    return false;
}

// Until a thread has counters, all its calls of demoted functions are chosen.
void start_counting(ThreadSlot& slot) {
    if (slot.counters != nullptr || slot.is_paused || !functions_are_on.load() ||
        slot.connection->control->demoted_count.load(std::memory_order_relaxed) == 0 ||
        !(slot.has_counted || reserve_counters(slot)))
        return;
    slot.has_counted = true;
    slot.counters = reinterpret_cast<channel::Counter*>(slot.buffer + channel::kCountersStart);
    // Another thread may have turned function probes off meanwhile, and found no counters to take away.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (!functions_are_on.load()) slot.counters = nullptr;
}

void append(ThreadSlot& slot, Record record, uint32_t records) {
    uint32_t offset = offset_of(slot);
    store(slot.segment + offset, record);
    publish(slot, offset + records * sizeof(Record));
}

Record message_record(const ThreadSlot& slot, channel::MessageType type, uint32_t size) {
    return Record::make(channel::kMessage, 0, slot.connection->read_clock(),
                        channel::message_payload(type, size));
}

// Read once and checked, since the program can overwrite the position at any moment.
char* message_body(const ThreadSlot& slot, uint32_t records) {
    const uint32_t offset = offset_of(slot);
    if (offset + records * sizeof(Record) > kSegmentSize) return nullptr;
    return reinterpret_cast<char*>(slot.segment + offset + sizeof(Record));
}

// A wait ends with an empty segment, which holds both the report of the wait and any message.
constexpr uint32_t kWaitRecords = channel::message_records(sizeof(channel::Waited));
static_assert((kWaitRecords + channel::message_records(channel::kMaxMessageSize)) * sizeof(Record) <=
              channel::kShortSegmentSize);

bool make_room(ThreadSlot& slot, uint32_t records) {
    if (try_make_room(slot, records)) return true;
    const channel::Waited waited{slot.connection->read_clock()};
    Backoff backoff;
    do {
        if (!slot.connection->recorder_is_alive()) return false;
        wait_for_room(*slot.connection, slot.header(), slot.finished_segments, backoff);
    } while (!try_make_room(slot, kWaitRecords + records));
    if (char* message = message_body(slot, kWaitRecords)) {
        store(message, waited);
        end_message(slot, channel::MessageType::kWaitedForRoom, sizeof waited);
    }
    return true;
}

}  // namespace

std::atomic<bool> functions_are_on = true;

void start_ring(ThreadSlot& slot) {
    slot.position = &slot.header().position;
    slot.counters = nullptr;
    slot.chosen.depth.store(0);
    slot.is_fast.store(loader.has_rseq && slot.connection->control->clock == channel::Clock::kTsc);
    slot.sequence = slot.finished_segments = slot.requests = 0;
    slot.has_counted = false;
    slot.used_segments = 1;  // the recorder has reserved the short one
    for (bool& busy : slot.busy) busy = false;
    for (uint64_t& stamp : slot.described) stamp = 0;
    use_segment(slot, 0);
}

void reserve_segments_early(ThreadSlot& slot) {
    constexpr uint32_t kEarlySegments = 8;
    const uint32_t allowance = slot.connection->control->segment_allowance.load(std::memory_order_relaxed);
    for (uint32_t segment = 1; segment <= kEarlySegments && segment < allowance; segment++) {
        std::atomic<Memory>& memory = slot.header().memory[segment];
        if (!slot.busy[segment] && memory.load() == Memory::kNone && reserve_segment(slot, segment))
            memory.store(Memory::kUnused);
    }
}

void end_segment(ThreadSlot& slot) {
    if (uint32_t left = room(slot); left > 0)
        append(slot, message_record(slot, channel::MessageType::kPadding, (left - 1) * sizeof(Record)), left);
}

bool try_make_room(ThreadSlot& slot, uint32_t records) {
    if (room(slot) >= records) return true;
    end_segment(slot);
    uint32_t segment = free_segment(slot);
    if (segment == kSegmentCount) {
        publish(slot, 0);  // in case the program has overwritten the position: both sides would wait
        return false;
    }
    slot.sequence++;
    use_segment(slot, segment);
    start_counting(slot);
    slot.connection->wake_idle_recorder();
    return true;
}

void wait_for_room(const Connection& connection, channel::ThreadHeader& header, uint32_t finished_segments,
                   Backoff& backoff) {
    header.waits.store(1);
    connection.wake_recorder();
    backoff.wait_while_equal(header.finished_segments, finished_segments);
}

void write_record(ThreadSlot& slot, unsigned kind, uintptr_t stack, uint32_t payload) {
    if (!make_room(slot, 1)) return;
    mark_last_counted_stale(slot);
    append(slot, Record::make(kind, stack, slot.connection->read_clock(), payload), 1);
}

void send_bytes(ThreadSlot& slot, channel::MessageType type, const void* head, size_t head_size,
                const void* tail, size_t tail_size) {
    if (tail_size > channel::kMaxMessageSize - head_size) tail_size = channel::kMaxMessageSize - head_size;
    char* message = begin_message(slot, head_size + tail_size);
    if (message == nullptr) return;
    copy_bytes(copy_bytes(message, head, head_size), tail, tail_size);
    end_message(slot, type, head_size + tail_size);
}

char* begin_message(ThreadSlot& slot, size_t most_bytes) {
    const uint32_t records = channel::message_records(most_bytes);
    return make_room(slot, records) ? message_body(slot, records) : nullptr;
}

void end_message(ThreadSlot& slot, channel::MessageType type, size_t size) {
    append(slot, message_record(slot, type, size), channel::message_records(size));
}

void mark_last_counted_stale(ThreadSlot& slot) {
    store(slot.buffer + channel::kLastCountedStart + offsetof(channel::LastCounted, is_stale), uint32_t{1});
}

}  // namespace luge::runtime
