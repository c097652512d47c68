// What a blocked thread waits for, as far as the name of the call tells.
#pragma once

#include <optional>

#include "trace/model.h"

namespace luge::analysis {

enum class WaitKind : uint8_t {
    kObstacle,  // a lock, a barrier or a disk: the thread has work, and is kept from it
    kSleep,
    kThread,  // for a word from another thread
    kJoin,    // for the end of a thread or a process
    kInput,   // from a socket or a pipe
    kRead,    // that, or a disk, as its descriptor tells
    kEvent,   // the next event, connection or signal
};

// Nothing if the name is of no known wait.
std::optional<WaitKind> wait_kind(const trace::Name& name);

}  // namespace luge::analysis
