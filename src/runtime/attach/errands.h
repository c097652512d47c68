// What the runtime does to attach to a running program and to leave it, while its threads are at a meeting.
#pragma once

#include "channel/meeting.h"

namespace luge::runtime {

channel::Outcome run_errand(const channel::Meeting& meeting);
// Each thread does this as it leaves, so that even one which stays blocked is in the trace.
void join_recording(const channel::Visit& visit);

}  // namespace luge::runtime
