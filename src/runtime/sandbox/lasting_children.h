// Children of `clone` that run beside their parent, in its memory, with a foreign thread pointer. Nothing
// announces their end, so the parent asks the kernel now and then, and full speed returns after the last.
#pragma once

#include <cstdint>

namespace luge::runtime {

// Notes a child for which add_foreign_pointer() has been called. Signals must be blocked.
void note_lasting_child(int tid, uintptr_t pointer);
// Every few calls, asks the kernel whether one of the calling thread's children has ended.
void poll_lasting_children();

}  // namespace luge::runtime
