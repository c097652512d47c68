// What an event means to an analysis. Whoever defines a name says so, and the trace stores it with the name,
// so that no reader depends on a name's text.
//
// The numbers are part of the trace format, and adapters/adapter.h repeats them for C. Add values at the end.
// A reader treats one that it does not know like kNone.
#pragma once

#include <cstdint>

namespace luge::trace {

enum class Meaning : uint8_t {
    kNone,
    kUnattributed,  // stands in for a function where none is known

    // Among the ranks of a parallel job. trace/communication.h reads the arguments.
    kJobStart,     // the rank takes part in the job from the end of this call
    kJobEnd,       // the rank leaves the job, and waits for the others to do so
    kJobAbort,     // ends the whole job, so a call that never returns does not hang
    kMessage,      // a flow from a send to its receive
    kAwaited,      // an instant: the call around it waits for an earlier send or collective operation
    kJobBarrier,   // no rank leaves the call before all have entered it
    kJobExchange,  // every rank needs data from every other, so it is a barrier unless it has no bytes

    // Among a team of threads.
    kRegion,  // one run of a parallel region, on the thread that starts it
    kShare,   // one thread's part of that run
    kTask,
    kTeamBarrier,
    kTaskWait,
    kLockWait,

    kFoundWaiting,  // an instant with the arguments of a wait that had begun before Luge attached
    kAsyncTask,     // a task of an event loop, from its start to its end
    kAwait,         // within such a task: it was suspended in this coroutine

    // More among ranks. A call with none of these meanings may wait for another rank.
    kJobLocal,      // a call that neither waits for another rank nor advances a transfer
    kJobPost,       // starts operations, and returns without waiting for them
    kJobPoll,       // asks whether something has happened, and returns at once
    kFileAccess,    // reads or writes a file on its own
    kRemoteAccess,  // a one-sided call, which its target or the holder of a lock may hold up
    kRemoteUnlock,  // such a call that gives a lock back
    kPosted,        // an instant: a receive or a collective operation begins, which a later call completes
    kPartner,       // an instant: a collective operation needs this rank, and only those so named
    kSignal,        // a flow that is matched as a message is, but carries no data
    kCommunicator,  // an instant that tells this rank's place in a communicator

    // More among threads.
    kImplicitBarrier,  // a team's barrier that ends a construct
    kTurnWait,         // until an earlier iteration of an ordered loop has got far enough
    kTurnEnd,          // an instant: this iteration has got that far
    kLoop,
    kSections,
    kSingle,
    kMasked,

    // Instants at which the program changed what is recorded.
    kPause,
    kResume,
    kThreadPause,
    kThreadResume,
    kKindsChange,
};

// The operation of a collective call, for formats that have a record for each. A final V says that
// the ranks' parts may differ in size, and W that they may differ in type too.
enum class Collective : uint8_t {
    kNone,
    kBarrier,
    kBroadcast,
    kGather,
    kGatherV,
    kScatter,
    kScatterV,
    kAllGather,
    kAllGatherV,
    kAllToAll,
    kAllToAllV,
    kAllToAllW,
    kAllReduce,
    kReduce,
    kReduceScatter,
    kReduceScatterBlock,
    kScan,
    kExclusiveScan,
    kCreateHandle,  // makes a communicator
    kDestroyHandle,
    kNeighbours,  // any among the neighbours of a topology
    kWindow,      // any that makes, synchronises or frees a window for one-sided access
    kFile,        // any on a file
};

}  // namespace luge::trace
