// The locks of a whole process. They lie in memory that fork wipes, so a child finds them free.
#pragma once

#include "runtime/connection.h"
#include "runtime/system.h"

namespace luge::runtime {

struct Locks {
    Lock code;       // guards the list of modules and every change to code
    Lock control;    // guards opening, closing, pausing and the kinds; taken before `code`
    Lock borrowers;  // guards the list of threads with a foreign thread pointer
    // For each tracer's connection, how many threads are using it with signals blocked.
    std::atomic<uint32_t> users[kMaxConnections];
};

// Must have succeeded before locks() or code_lock() is called.
bool make_locks();
Locks& locks();
inline Lock& code_lock() { return locks().code; }

}  // namespace luge::runtime
