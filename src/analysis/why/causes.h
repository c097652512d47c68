// Finds what took most of a slow call's extra time, by comparing it with typical calls path by path.
#pragma once

#include <optional>
#include <vector>

#include "analysis/why/typical_calls.h"

namespace luge::analysis {

// The thread that a call waited for.
struct Holder {
    Stretch stretch;           // the part of the thread's time that held the call up
    std::vector<NameId> path;  // where it spent most of the stretch
    uint64_t calls = 0;        // of the program's last function on that path, if known
    Nanos preempted_ns = 0;
    bool was_only_preempted = false;  // what it did itself would have held nobody up
    bool is_in_doubt = false;         // no sample shows that it ran, and it was preempted at about that time
    uint64_t handovers = 0;           // if the lock had so many holders that none of them matters
};

struct Cause {
    enum class Type : uint8_t {
        kLock,
        kWait,  // for a signal, a barrier or the end of a thread
        kInputOutput,
        kSleep,
        kBlocked,  // in no call that the trace has
        kOtherCode,
        kMoreCalls,
        kMoreWork,
        kPreempted,
        kLuge,
        kUnexplained,
    };
    // Where the extra time went, for the types kMoreWork, kUnexplained and kLuge.
    enum class SpentIn : uint8_t {
        kUnknown,
        kOwnCode,
        kKernel,
        kWithCallees,
        kProbes,    // for kLuge: timing and counting calls
        kSampling,  // for kLuge: taking a sample
    };

    Type type = Type::kUnexplained;
    SpentIn spent_in = SpentIn::kUnknown;
    Nanos extra_ns = 0;
    std::optional<NameId> subject;  // the call that it is about, unless that is the slow one itself
    std::vector<NameId> callers;    // between the slow call and the subject
    uint64_t calls = 0;
    double typical_calls = 0;
    bool knows_typical_calls = true;  // or else `typical_calls` is an upper bound
    bool is_estimated = false;        // the number of calls
    bool was_blocked = false;         // for a good part of a call of I/O, rather than busy in the kernel
    // The subject is whichever of a loop's tiny functions had enough chosen calls, which is a matter of
    // chance.
    bool stands_for_loop = false;
    SingleCall longest;
    std::optional<uint64_t> typical_bytes;
    std::optional<Holder> holder;  // only if awaits_thread()

    // The call's extra time that is not the program's, whatever the cause.
    Nanos preempted_ns = 0;
    Nanos luge_ns = 0;

    bool awaits_thread() const { return type == Type::kLock || type == Type::kWait; }
    // Whether the extra time is known to be the program's doing.
    bool is_the_programs() const {
        return type != Type::kPreempted && type != Type::kLuge && type != Type::kUnexplained &&
               !(holder && holder->was_only_preempted);
    }
};

// The shortest delay that is blamed on a function. An interrupt or a cold cache takes less, and says nothing
// about the function that it lands in.
constexpr Nanos kLeastLocatedNs = 300'000;

// Set `trusts_short_delays` if the delays under kLeastLocatedNs add up to far more than interrupts could.
Cause cause_of(const Evidence& evidence, const TypicalCalls& typical, const StretchProfile& slow,
               bool trusts_short_delays);

// Whether the program's extra time explains a call that lost more time still to something outside it.
bool matters_beside(Nanos program_ns, Nanos outside_ns);

}  // namespace luge::analysis
