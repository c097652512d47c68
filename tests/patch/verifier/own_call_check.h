// Checks the stub before a `syscall` or `wrfsbase` that the runtime hooks, and the hook before an increment.
#pragma once

#include "patch/verifier/subject.h"

namespace luge::verifier {

// False unless the instruction at `due` is one of the two. Then the code at `at` must be its stub, from which
// control comes to that instruction, or to the next after a copy of it. Throws a Fault if it is not.
bool is_own_call_stub(const Subject& subject, uint64_t at, uint64_t due);

// Whether the instruction at `due` may add 1 to one of Coz's counters, and the plan does not own up to
// missing it.
bool needs_increment_hook(const Subject& subject, uint64_t due);
// The address behind the hook that must be at `at`.
uint64_t read_increment_hook(const Subject& subject, uint64_t at, uint64_t due);

}  // namespace luge::verifier
