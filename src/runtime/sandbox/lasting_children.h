// Children of `clone` that run beside their parent, in its memory, with a foreign thread pointer. Nothing
// announces their end, so the parent asks the kernel now and then, and full speed returns after the last.
#pragma once

#include <cstdint>

namespace luge::runtime {

// The pointer has been added for this child. Signals must be blocked.
void note_lasting_child(int tid, uintptr_t pointer);
// Does nothing most of the time.
void look_for_ended_children();

}  // namespace luge::runtime
