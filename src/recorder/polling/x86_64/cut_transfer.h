// Tells whether a stop has cut a system call short, and what is left of it.
//
// A stop is a pending signal to the kernel, so a transfer that has moved some bytes returns their number.
#pragma once

#include <optional>

#include "recorder/polling/task_files.h"

namespace luge::recorder {

// One more call, and then the same again for each of some `iovec`s, as its second and third argument.
struct Remainder {
    SystemCall call;
    uint64_t vectors = 0;
    uint64_t vector_count = 0;
};

// For a call of a stopped thread that has returned `done`, which is above 0. Nothing if that is its due
// result.
std::optional<Remainder> remainder_of(int tid, const SystemCall& call, uint64_t done);

// These two are for a call that was asleep until the stop. Otherwise a short count may be its due result.
// The rest of a wait for several events or messages.
std::optional<Remainder> remainder_of_batch(int pid, const SystemCall& call, uint64_t done);
// Whether it has taken nothing, and can be made again.
bool peeks_at_more(const SystemCall& call, uint64_t done);

// Whether a wake-up without a signal handler may end the call early, where most calls are restarted.
bool is_fragile(const SystemCall& call);
// Whether it may then return a part of its work, of which there is no remainder.
bool is_beyond_repair(int tid, const SystemCall& call);

}  // namespace luge::recorder
