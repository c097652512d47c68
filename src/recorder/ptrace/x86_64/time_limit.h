// Finds the time limit of a wait that a stop has ended, where the kernel does not keep the time remaining.
#pragma once

#include <optional>

#include "recorder/ptrace/task_files.h"

namespace luge::recorder {

struct TimeLimit {
    int64_t ns = 0;
    // Which argument of the call has the limit, as a timespec or in milliseconds. Nothing for a socket's.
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
// The `poll` events for which the call waits on its first argument, or 0 if it waits for no descriptor.
short events_awaited_by(long call);

}  // namespace luge::recorder
