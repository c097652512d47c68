// Finds the time limit of a wait that a stop has ended, and of which the kernel keeps no rest.
#pragma once

#include <optional>

#include "recorder/polling/task_files.h"

namespace luge::recorder {

struct TimeLimit {
    int64_t ns = 0;
    // Of the call, which has it as a timespec or in milliseconds. Nothing if it is a socket's.
    std::optional<size_t> argument;
    // For io_uring, that argument leads to these words instead, of which the last leads to the timespec.
    std::optional<std::array<uint64_t, 3>> block;
    // For a socket: what the call waits for, and what it returns when the time is up.
    short events = 0;
    int error = 0;
};

// Nothing if the call has none, or it cannot be told.
std::optional<TimeLimit> time_limit_of(int pid, int tid, const SystemCall& call);
bool takes_milliseconds(long call);
// As for `poll`, on its first argument; 0 if it is no call that waits for a descriptor.
short events_awaited_by(long call);

}  // namespace luge::recorder
