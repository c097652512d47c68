// What the runtime does to attach to a running program and to leave it, while its threads are at a
// rendezvous.
#pragma once

#include "channel/rendezvous.h"

namespace luge::runtime {

// Each thread calls this as it arrives, since only it can ask the kernel how it is confined.
void note_own_limits();
channel::Outcome run_command(const channel::Rendezvous& rendezvous);
// Gives the thread a buffer. Each thread calls this as it leaves the rendezvous, so that even one which stays
// blocked is in the trace.
void join_recording(const channel::SavedContext& saved);

}  // namespace luge::runtime
