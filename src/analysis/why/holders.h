// Finds the thread that each wait was for, and what it was doing meanwhile.
#pragma once

#include "analysis/why/causes.h"
#include "analysis/why/stretches.h"

namespace luge::analysis {

struct Awaited {
    Stretch stretch;         // of the other thread
    Nanos late_ns = 0;       // from the end of the wait until the thread that waited had a CPU again
    uint64_t handovers = 0;  // as in Holder
};

// Nothing if no thread is known to have been waited for.
std::optional<Awaited> awaited_by(const trace::Trace& trace, std::span<const Release> releases,
                                  const SingleCall& wait, bool is_lock);

// A short wait that was over long before its thread got the CPU back turns into a preemption.
void find_holders(const Evidence& evidence, std::span<const Release> releases, std::span<Cause> causes);

}  // namespace luge::analysis
