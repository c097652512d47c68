// The tracers that a program opens itself. Each is a connection to a recorder of its own, in another process.
#pragma once

#include "channel/record.h"
#include "runtime/listeners.h"

namespace luge::runtime {

// open_tracer() and close_tracer() return what the functions of luge.h do. A private tracer is one of
// ppamltracer.
luge_tracer_t open_tracer(const char* path, bool is_private);
int close_tracer(luge_tracer_t tracer);

bool has_open_tracer();
// Call it when the C library has its original code again, so that the next tracer hooks it anew.
void forget_exit_hooks();

// The set with the tracer's connection alone, or the empty set once the tracer is closed.
ConnectionSet connections_of(luge_tracer_t tracer);
// The pid of the recorder of `luge record`, or else of the latest tracer that is not private; or 0.
int main_recorder();

// Tells the tracers how the process is ending. After _exit or abort, it returns when their outputs are
// complete. Signals must be blocked.
void tell_tracers_of_exit(channel::Exit exit);

}  // namespace luge::runtime
