// The time in which threads have nothing to do. In a server or an MPI job, it outweighs all the work.
#pragma once

#include <vector>

#include "analysis/statistics.h"

namespace luge::analysis {

// A wait for a lock or at a barrier is not idling: the thread has work, and is kept from it.
bool is_idling(const trace::Name& name);

// Whether sleeps, polls and waits for work add up to a thread that does nothing else, in each process, and
// other threads live meanwhile. A program with one thread is slow because it sleeps, so there this is false.
bool has_idle_threads(const Selection& selection, const Statistics& statistics);

// Takes their rows out, and their time out of the whole.
std::vector<NameStatistics> take_idle_time(Statistics& statistics, const trace::Trace& trace);

}  // namespace luge::analysis
