// The fast way into a thread's ring from C++: written as a probe writes, without blocking signals. Where one
// of these returns false, nothing is written, and the caller takes the slow way of ring_access.h.
#pragma once

#include "runtime/thread.h"

namespace luge::runtime {

[[gnu::always_inline]] inline bool try_write_label_use(ThreadSlot& slot, uint32_t payload) {
    return slot.is_fast.load(std::memory_order_relaxed) && luge_write_label_use(&slot, payload);
}

// Writes to the launcher's ring. The body is read in whole records, so it must be padded to that size.
[[gnu::always_inline]] inline bool try_write_message(channel::MessageType type, const void* body,
                                                     uint32_t size) {
    constexpr uint32_t kRest = sizeof(channel::Record) - 1;
    ThreadSlot* slot = luge_thread_slots[0];
    return slot->is_fast.load(std::memory_order_relaxed) &&
           luge_write_message(slot, channel::message_payload(type, size), body, (size + kRest) & ~kRest);
}

}  // namespace luge::runtime
