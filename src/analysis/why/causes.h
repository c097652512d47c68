// Finds what took most of a slow call's extra time, by comparing it with typical calls path by path.
#pragma once

#include <optional>
#include <vector>

#include "analysis/why/typical_calls.h"

namespace luge::analysis {

// The thread that a call waited for.
struct Holder {
    Stretch stretch;           // of its time that matters
    std::vector<NameId> path;  // where it spent most of that
    uint64_t calls = 0;        // of the program's last function on that path, if known
    Nanos preempted_ns = 0;
    bool was_only_preempted = false;  // what it did itself would have held nobody up
    bool is_in_doubt = false;         // no sample shows that it ran, and it was preempted at about that time
    uint64_t handovers = 0;           // if the lock had so many holders that none of them matters
};

struct Cause {
    // Those from kPreempted on are not the program's doing, as far as is known.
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
    // What is known of where the time of the last kind, or of more work, went.
    enum class Place : uint8_t {
        kNowhere,
        kOwnCode,
        kKernel,
        kWithCallees,
        kProbes,    // Luge's
        kSampling,  // likewise
    };

    Type type = Type::kUnexplained;
    Place place = Place::kNowhere;
    Nanos extra_ns = 0;
    std::optional<NameId> subject;  // the call that it is about, unless that is the slow one itself
    std::vector<NameId> callers;    // between the slow call and that one
    uint64_t calls = 0;
    double typical_calls = 0;
    bool knows_typical_calls = true;  // or else only a bound
    bool is_estimated = false;        // the number of calls
    bool was_blocked = false;         // for a good part of a call of I/O, rather than busy in the kernel
    SingleCall longest;
    std::optional<uint64_t> typical_bytes;
    std::optional<Holder> holder;  // for the first two types

    // The call's extra time that is not the program's, whatever the cause.
    Nanos preempted_ns = 0;
    Nanos luge_ns = 0;

    bool is_the_programs() const {
        return type < Type::kPreempted && !(holder && holder->was_only_preempted);
    }
};

// An interrupt or a cold cache takes less, and says nothing about the function that it lands in.
constexpr Nanos kLeastLocatedNs = 300'000;

// `trusts_short_delays` if those under that length add up to far more than interrupts could.
Cause cause_of(const Evidence& evidence, const TypicalCalls& typical, const StretchProfile& slow,
               bool trusts_short_delays);

// Whether the program's extra time explains a call that lost more time still to something outside it.
bool matters_beside(Nanos program_ns, Nanos outside_ns);

}  // namespace luge::analysis
