// Writes to a thread's ring where the fast probe cannot. Signals must be blocked throughout.
#pragma once

#include "channel/record.h"
#include "runtime/thread.h"

namespace luge::runtime {

// While this is false, no thread counts the calls of demoted functions.
extern std::atomic<bool> functions_are_on;

void start_ring(ThreadSlot& slot);
// Reserves a few segments now, for a thread whose sandbox is about to forbid that.
void reserve_segments_early(ThreadSlot& slot);

// Pads the current segment, so that what is written next goes into another segment.
void end_segment(ThreadSlot& slot);
// Makes room for that many records in one segment. Returns false if the ring is full.
bool try_make_room(ThreadSlot& slot, uint32_t records);
// Sleeps until the recorder may have finished another segment. Needs no blocked signals.
void wait_for_room(const Connection& connection, channel::ThreadHeader& header, uint32_t finished_segments,
                   Backoff& backoff);

// The functions that write wait for room, and write nothing if the recorder is gone.
void write_record(ThreadSlot& slot, unsigned kind, uintptr_t stack, uint32_t payload);
void send_bytes(ThreadSlot& slot, channel::MessageType type, const void* head, size_t head_size,
                const void* tail = nullptr, size_t tail_size = 0);

// Returns where in the ring to build a message of at most `most_bytes`, which end_message() then commits.
// Null if the recorder is gone.
char* begin_message(ThreadSlot& slot, size_t most_bytes);
void end_message(ThreadSlot& slot, channel::MessageType type, size_t size);
// Notes that the thread has written a record since it last entered a counted function. After a crash,
// LastCounted then no longer tells where the thread was.
void mark_last_counted_stale(ThreadSlot& slot);

template <typename Message>
void send(ThreadSlot& slot, channel::MessageType type, const Message& message, const char* text = nullptr,
          size_t text_size = 0) {
    send_bytes(slot, type, &message, sizeof message, text, text_size);
}

}  // namespace luge::runtime
