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

// What is known of a function of the C library, or of a language's runtime, by its symbol.
struct KnownCall {
    std::optional<WaitKind> wait;
    bool polls = false;              // it waits for any of several descriptors
    bool zero_is_timeout = false;    // a result of 0 says that its time ran out
    bool sends = false;              // it may send a request, whose reply a later call waits for
    bool may_take_deadline = false;  // it sleeps for a length of time or until a moment
};

// All fields are empty unless the name is a library call or a sampled frame with a known symbol.
KnownCall known_call(const trace::Name& name);

// Nothing if the name is of no known wait.
std::optional<WaitKind> wait_kind(const trace::Name& name);

}  // namespace luge::analysis
