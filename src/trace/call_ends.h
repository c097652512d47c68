// Tells a span how its call ends, when that happens in a later block or after a stack switch.
//
// The writer lists such ends in small blocks of their own, so this needs no events decoded.
#pragma once

#include <span>
#include <vector>

#include "trace/span.h"
#include "trace/trace.h"

namespace luge::trace {

class CallEnds {
public:
    // Loads the ends of the calls that are open at some time between `from` and `to`.
    CallEnds(const Trace& trace, Nanos from, Nanos to);

    // Fills in each unknown outcome, with `end` and `paused`. A call that never ends lasts as long as its
    // track, or as long as its file if it is on a fiber.
    // A result and a caller are added to the notes.
    void complete(const Block& block, std::span<Span> spans, std::span<const Move> moves,
                  std::vector<Note>& notes) const;
    // Only adds the callers.
    void add_callers(const Block& block, std::span<const Span> spans, std::vector<Note>& notes) const;

private:
    struct Entry {
        uint32_t file;
        TrackId track;
        CallEnd call;
    };

    const CallEnd* find(const Block& block, const Span& span, uint32_t rank) const;
    // Visits the index of each span whose outcome is unknown, with its end or null.
    template <typename Visit>
    void for_each_open(const Block& block, std::span<const Span> spans, Visit visit) const;

    const Trace& trace_;
    std::vector<Entry> entries_;  // sorted
};

}  // namespace luge::trace
