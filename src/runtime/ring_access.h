// The slow way into a thread's ring: at its first event, when a segment is full, for messages, and for every
// event on a machine without rseq or a usable counter. Blocking signals does here what rseq does for the fast
// way.
#pragma once

#include "runtime/thread.h"

namespace luge::runtime {

// While a RingAccess lives, signals are blocked and the connection cannot be closed.
class RingAccess {
public:
    // Waits until the ring has room for a record.
    explicit RingAccess(unsigned connection_index);
    RingAccess(const RingAccess&) = delete;
    RingAccess& operator=(const RingAccess&) = delete;
    ~RingAccess() { count_user(-1); }

    // Null if the connection is closed, its recorder has died, or there is no memory for a ring.
    ThreadSlot* slot() const { return slot_; }

private:
    void count_user(int change) const;

    SignalsBlocked blocked_;
    const unsigned connection_index_;
    ThreadSlot* slot_ = nullptr;
};

}  // namespace luge::runtime
