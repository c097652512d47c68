// Tells whether a stop has cut a system call short, and what is left of it.
//
// A stop is a pending signal to the kernel, so a transfer that has moved some bytes returns their number.
#pragma once

#include <optional>

#include "recorder/ptrace/task_files.h"

namespace luge::recorder {

// What is left of a transfer: one more call, and then the same call again for each of `vector_count` `iovec`s
// at `vectors`, which give its second and third argument.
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
    // A socket option to read first, or 0: SO_RCVLOWAT, at which the call ends, or SO_ERROR, to clear the
    // error that the stop has left.
    int option = 0;
    bool is_pollable = true;
    bool shares_limit = false;  // the socket's time limit is for the whole call, not for each wait in it
    int64_t terminals_limit_ns = 0;
    bool is_precaution = false;  // most calls that look like this one are whole
};

// For a call of a stopped thread that has returned `done`. Nothing if it would have returned the same without
// the stop.
std::optional<Remainder> remainder_of(int pid, int tid, const SystemCall& call, uint64_t done);
// For an `io_uring_enter` that was asleep until the stop. Otherwise nothing tells whether it has waited.
std::optional<Remainder> remainder_of_ring_wait(const SystemCall& call);
// Whether the call is a MSG_PEEK that was cut short. It has consumed nothing, so it can simply be restarted.
bool peeks_at_more(int tid, const SystemCall& call, uint64_t done);

// Whether a wake-up without a signal handler may end the call early, where most calls are restarted.
bool is_fragile(const SystemCall& call);
// Whether a stop may make the call return a part of its work, in a way that no Remainder can complete.
bool is_beyond_repair(int pid, int tid, const SystemCall& call);

}  // namespace luge::recorder
