// Finds what took most of a slow call's extra time, by comparing it with typical calls path by path.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/why/stretches.h"

namespace luge::analysis {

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
        kPreempted,
        kLuge,
        kUnexplained,
    };

    Type type = Type::kUnexplained;
    Nanos extra_ns = 0;
    std::optional<NameId> subject;  // the call that it is about, unless that is the slow one itself
    std::vector<NameId> callers;    // between the slow call and that one
    uint64_t calls = 0;
    double typical_calls = 0;
    bool is_counted = false;   // the subject's calls were only seen from outside
    bool is_located = true;    // or else the extra time is spread too thinly to name a place
    bool was_blocked = false;  // for a good part of a call of I/O, rather than busy in the kernel
    SingleCall longest;
    std::optional<uint64_t> typical_bytes;

    // For the first two types: the thread that was waited for, and where it spent most of that time.
    std::optional<trace::TrackId> holder;
    std::vector<NameId> holders_path;
    bool holder_was_preempted = false;
};

class TypicalCalls {
public:
    // `counted_calls` goes by name, and covers `all_calls` of the name that is explained.
    TypicalCalls(const trace::Trace& trace, std::vector<uint64_t> counted_calls, uint64_t all_calls)
        : trace_(trace), counted_calls_(std::move(counted_calls)), all_calls_(all_calls) {}

    void add(const StretchProfile& profile);
    // `own_name` is the slow call's.
    Cause cause_of(const StretchProfile& slow, NameId own_name) const;

private:
    friend class CauseFinder;

    struct OfName {
        uint64_t callers = 0;  // how many of the typical calls made it
        uint64_t calls = 0;
        std::vector<uint64_t> bytes;
    };

    const trace::Trace& trace_;
    const std::vector<uint64_t> counted_calls_;
    const uint64_t all_calls_;
    uint64_t count_ = 0;
    StretchProfile sum_;
    std::map<std::pair<NodeId, NameId>, NodeId> children_;
    std::vector<uint64_t> callers_by_node_;
    std::map<NameId, OfName> by_name_;
};

// What a call of I/O moved, or else what it asked for.
std::optional<uint64_t> bytes_moved(std::string_view arguments);

}  // namespace luge::analysis
