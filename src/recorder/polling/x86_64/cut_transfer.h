// Tells whether a stop has cut a system call short, and what is left of it.
//
// A stop is a pending signal to the kernel, so a transfer that has moved some bytes returns their number.
#pragma once

#include <optional>

#include "recorder/polling/task_files.h"

namespace luge::recorder {

// One more call, and then the same again for each of some `iovec`s, as its second and third argument.
struct Remainder {
    // What follows if that call finishes a message of `sendmmsg`.
    struct Messages {
        uint64_t length = 0;  // so far
        uint64_t length_address = 0;
        uint64_t next = 0;
        uint64_t left = 0;
    };

    SystemCall call;
    uint64_t vectors = 0;
    uint64_t vector_count = 0;
    std::optional<Messages> messages;
    // To get from the socket first: SO_RCVLOWAT, at which the call ends, or SO_ERROR, to clear that.
    int option = 0;
    bool is_pollable = true;
    bool shares_limit = false;  // the socket's time limit is for the whole call, not for each wait in it
    int64_t terminals_limit_ns = 0;
    bool is_precaution = false;  // most calls that look like this one are whole
};

// For a call of a stopped thread that has returned `done`. Nothing if that is its due result.
std::optional<Remainder> remainder_of(int pid, int tid, const SystemCall& call, uint64_t done);
// For an `io_uring_enter` that was asleep until the stop. Otherwise nothing tells whether it has waited.
std::optional<Remainder> remainder_of_ring_wait(const SystemCall& call);
// Whether it has taken nothing, and can be made again for more.
bool peeks_at_more(int tid, const SystemCall& call, uint64_t done);

// Whether a wake-up without a signal handler may end the call early, where most calls are restarted.
bool is_fragile(const SystemCall& call);
// Whether it may then return a part of its work, of which there is no remainder.
bool is_beyond_repair(int pid, int tid, const SystemCall& call);

}  // namespace luge::recorder
