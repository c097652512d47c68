// Tells whether a stop has cut a system call short, and what is left of it.
//
// A stop is a pending signal to the kernel, so a transfer that has moved some bytes returns their number.
#pragma once

#include <optional>

#include "recorder/ptrace/task_files.h"

namespace luge::recorder {

// What the thread must ask the kernel before it goes on. The numbers are also in channel/x86_64/detour.S.
enum class Topic : uint8_t {
    kNone,
    kError,          // SO_ERROR, to clear the error that the stop has left
    kLowWater,       // SO_RCVLOWAT, at which the call ends
    kPeeksLowWater,  // the same, but below it the program's call is made again
    kPipe,           // whether anything is left in it
    kTerminal,       // VMIN and VTIME
};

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

    // For a `recvmsg` with room for control messages. The call's arguments are those of `recvfrom` even so.
    struct Control {
        uint64_t message = 0;  // the program's msghdr
        uint64_t address = 0;
        uint64_t room = 0;
    };

    SystemCall call;
    uint64_t vectors = 0;
    uint64_t vector_count = 0;
    std::optional<Messages> messages;
    std::optional<Control> control;
    Topic question = Topic::kNone;
    bool is_pollable = true;
    bool shares_limit = false;  // the socket's time limit is for the whole call, not for each wait in it
    int64_t terminals_limit_ns = 0;
    bool is_precaution = false;  // most calls that look like this one are whole
};

// For a call of a stopped thread that has returned `done`. Nothing if it would have returned the same without
// the stop. `before` is what control_of() gave while the thread was asleep in the call.
std::optional<Remainder> remainder_of(int pid, int tid, const SystemCall& call, uint64_t done,
                                      const std::optional<Remainder::Control>& before = {});
// The room that a `recvmsg` has for control messages. The kernel overwrites its size when the call returns.
std::optional<Remainder::Control> control_of(int tid, const SystemCall& call);
// For an `io_uring_enter` that was asleep until the stop. Otherwise nothing tells whether it has waited.
std::optional<Remainder> remainder_of_ring_wait(const SystemCall& call);
// Whether the call is a MSG_PEEK that was cut short. It has consumed nothing, so it can simply be restarted.
bool peeks_at_more(int pid, int tid, const SystemCall& call, uint64_t done);

// Whether a wake-up without a signal handler may end the call early, where most calls are restarted.
bool is_fragile(const SystemCall& call);
// Whether a stop may make the call return a part of its work, in a way that a Remainder may not complete.
bool is_beyond_repair(int pid, int tid, const SystemCall& call);

}  // namespace luge::recorder
