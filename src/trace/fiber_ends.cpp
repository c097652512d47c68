#include "trace/fiber_ends.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "trace/call_end_block.h"

namespace luge::trace {
namespace {

constexpr size_t kEndsInABlock = 512;  // with the longest results, these still fit a column

// Calls that differ only in their rank stay or go together.
auto identity(const auto& call) { return std::tuple(call.stack, call.start, call.name); }

// The calls on fibers that do not end within these blocks, with a track that they ran on.
auto find_open_calls(StoredReader& reader, std::span<const StoredBlock* const> blocks, Nanos until) {
    std::map<decltype(identity(Span())), TrackId> open;
    for (const StoredBlock* block : blocks) {
        if (block->header.from > until) continue;
        for (const Span& span : reader.spans(*block)) {
            if (span.stack != 0 && span.outcome == Outcome::kUnknown && span.to <= until)
                open.emplace(identity(span), block->header.track);
        }
    }
    return open;
}

}  // namespace

std::string needed_fiber_ends(StoredReader& reader, std::span<const StoredBlock* const> dropped,
                              std::span<const StoredBlock* const> kept) {
    Nanos latest_end = -kMaxTime;
    for (const StoredBlock* block : dropped) latest_end = std::max(latest_end, block->header.to);
    const auto open = find_open_calls(reader, kept, latest_end);
    if (open.empty()) return {};

    // The end of a fiber's call holds for all tracks, so one block on any track that stays serves them all.
    const TrackId track = open.begin()->second;
    std::vector<CallEnd> needed;
    for (const StoredBlock* block : dropped)
        std::ranges::copy_if(reader.call_ends(*block), std::back_inserter(needed),
                             [&](const CallEnd& call) { return open.contains(identity(call)); });
    std::ranges::stable_sort(needed, {}, &CallEnd::end);
    std::string blocks;
    for (size_t first = 0; first < needed.size(); first += kEndsInABlock)
        append_call_ends(blocks, track,
                         std::span(needed).subspan(first, std::min(kEndsInABlock, needed.size() - first)));
    return blocks;
}

}  // namespace luge::trace
