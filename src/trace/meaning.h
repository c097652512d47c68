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
};

// The operation of a collective call that blocks, for formats that have a record for each. A final V says
// that the ranks' parts may differ in size, and W that they may differ in type too.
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
};

}  // namespace luge::trace
