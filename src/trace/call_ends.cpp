#include "trace/call_ends.h"

#include <algorithm>
#include <tuple>

#include "trace/block_reader.h"

namespace luge::trace {
namespace {

uint32_t owner_of(const Block& block, StackId stack) { return stack == 0 ? block.header.track : block.file; }

auto identity(uint32_t owner, const auto& call) {
    return std::tuple(call.start, owner, call.stack, call.name);
}

// A recursive call can share its start and its name with its caller, so the depth tells them apart. It
// comes last and descends, because a call's depth shrinks when a frame beneath it is dropped.
auto order(uint32_t owner, const auto& call) { return std::pair(identity(owner, call), ~call.depth); }

}  // namespace

CallEnds::CallEnds(const Trace& trace, Nanos from, Nanos to) : trace_(trace) {
    BlockReader reader(trace);
    for (const Block& block : trace.call_end_blocks) {
        if (block.header.to < from || block.header.from > to) continue;
        for (const CallEnd& call : reader.call_ends(block)) {
            if (call.end >= from && call.start <= to) entries_.push_back({owner_of(block, call.stack), call});
        }
    }
    std::ranges::sort(entries_, {}, [](const Entry& entry) { return order(entry.owner, entry.call); });
}

const CallEnd* CallEnds::find(const Block& block, const Span& span) const {
    const uint32_t owner = owner_of(block, span.stack);
    auto found = std::ranges::lower_bound(entries_, order(owner, span), {},
                                          [](const Entry& entry) { return order(entry.owner, entry.call); });
    for (; found != entries_.end() && identity(found->owner, found->call) == identity(owner, span); ++found) {
        if (found->call.end >= span.to) return &found->call;
    }
    return nullptr;
}

void CallEnds::complete(const Block& block, std::span<Span> spans) const {
    for (Span& span : spans) {
        if (span.outcome != Outcome::kUnknown) [[likely]]
            continue;
        if (const CallEnd* call = find(block, span)) {
            span.outcome = call->outcome;
            span.end = call->end;
            span.paused = call->paused;
        } else {
            const Nanos last =
                span.stack == 0 ? trace_.tracks[block.header.track].end : trace_.files[block.file].end;
            span.end = std::max(span.to, last);
        }
    }
}

}  // namespace luge::trace
