// Tells the frames of standard libraries from the program's, so that a path shows what its author wrote.
#pragma once

#include <span>
#include <vector>

#include "trace/trace.h"

namespace luge::analysis {

// Whether a name is of the C, C++ or Rust standard library, including their templates in the program's own
// file. A call that waits or does I/O does not count, since it says what the thread did.
bool is_standard(const trace::Trace& trace, trace::NameId name);

// Leaves out the standard frames. If the path ends in the C library, the function that was called stays, as
// `malloc` does for its internals.
std::vector<trace::NameId> without_standard(const trace::Trace& trace, std::span<const trace::NameId> path);

}  // namespace luge::analysis
