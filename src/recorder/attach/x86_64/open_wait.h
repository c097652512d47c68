// What a thread that was blocked before Luge attached is waiting for, from the system call that it is in.
#pragma once

#include "recorder/calls/signature.h"
#include "recorder/ptrace/x86_64/thread_state.h"
#include "trace/arguments.h"

namespace luge::recorder {

// Gives the arguments that the wait would have been recorded with, as far as they can still be known. `call`
// is the C library's call that the thread is in, or null.
std::vector<trace::Argument> arguments_of_wait(const ThreadState& thread, const Signature* call,
                                               const LiveProcess& process);
// Whether that call is one that waits on a futex, so that the runtime is going to record its end.
bool waits_on_futex(const ThreadState& thread, const Signature* call, const LiveProcess& process);

}  // namespace luge::recorder
