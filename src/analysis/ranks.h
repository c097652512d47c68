// Splits each MPI rank's time into computing, waiting and transfer, and finds whom it waited for.
//
// A call waits from its start until the last partner that it needs has arrived; rank_matching.h says when
// that is. The rest of it is transfer. A loop of polls counts as one call.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "analysis/selection.h"

namespace luge::analysis {

// A rank's time from the end of MPI_Init to the start of MPI_Finalize, plus its wait in MPI_Finalize.
struct RankTimes {
    int rank = 0;
    trace::ProcessId process = 0;
    Nanos compute = 0;
    Nanos wait = 0;
    Nanos transfer = 0;
    Nanos unclassified = 0;  // the part of `transfer` that may be waiting, for all that the trace says
    Nanos unrecorded = 0;    // is in none of the others
    Nanos caused_wait = 0;   // how long the other ranks waited for this one
    uint64_t calls = 0;
    uint64_t messages_sent = 0;
    uint64_t bytes_sent = 0;
    uint64_t messages_received = 0;
    uint64_t bytes_received = 0;
    std::optional<int> waits_for;  // the rank that it waited for longest
};

// All the waiting for one rank on one call path.
struct RankWait {
    std::vector<NameId> path;      // down to the MPI call
    std::optional<int> waits_for;  // nothing for a call that never ended
    std::vector<int> ranks;        // those that waited, the longest first
    Nanos wait = 0;                // summed over `ranks`
    Nanos longest_wait = 0;        // that of the first of `ranks`
    uint64_t calls = 0;
};

// The messages from one rank to another.
struct Traffic {
    int sender = 0;
    int receiver = 0;
    uint64_t messages = 0;
    uint64_t bytes = 0;
};

struct Ranks {
    std::vector<RankTimes> ranks;        // in order
    std::vector<RankWait> waits;         // the longest first
    std::vector<RankWait> unclassified;  // likewise, by call path
    std::vector<Traffic> traffic;        // by sender, and then by receiver
    uint64_t matched_messages = 0;
    uint64_t unmatched_messages = 0;  // of which only one end was seen
    uint64_t early_messages = 0;      // matched ones that seem to arrive before they were sent
    int job_size = 0;
};

// Matches all calls of the time range, and adds up those of the selection, which must know ends everywhere.
// Throws an Error if it has no MPI calls, or a rank twice. The traffic can take memory for each pair of
// ranks.
Ranks analyse_ranks(const Selection& selection, bool with_traffic);

struct MpiCall;
// Visits each of the selection's calls once its partners are known, which is in no order.
void for_each_mpi_call(const Selection& selection, const std::function<void(const MpiCall&)>& visit);

}  // namespace luge::analysis
