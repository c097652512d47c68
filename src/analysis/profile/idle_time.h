// Tells the waits of a thread that has nothing to do from those that hold something up. In a server or an MPI
// job, idle waits outweigh all the work.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/selection.h"

namespace luge::analysis {

// The tree comes with all the blocked time of lasting threads marked as idle. This clears the mark wherever
// the wait is a part of some piece of work, and sets it where a brief thread waits for work.
void find_idle_time(CallTree& tree, const Selection& selection);

}  // namespace luge::analysis
