// Tells the waits of a thread that has nothing to do from those that hold something up. In a server or an MPI
// job, idle waits outweigh all the work.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/profile/timed_paths.h"
#include "analysis/profile/wait_habits.h"

namespace luge::analysis {

using CountVotes = std::function<VotesBySite(const WantedWaits&)>;

// The tree comes with all the blocked time of lasting threads marked as idle. This clears the mark wherever
// the wait is a part of some piece of work, and sets it where a brief thread waits for work.
void find_idle_time(CallTree& tree, const Selection& selection, const CountVotes& count_votes);

// The waits that find_idle_time() may ask about later, for whoever is about to forget these paths' calls.
WantedWaits waits_in_dispute(const TimedPaths& paths, const trace::Trace& trace);

}  // namespace luge::analysis
