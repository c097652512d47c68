#include "trace/call_ends.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "trace/block_reader.h"
#include "trace/depth_limit.h"

namespace luge::trace {
namespace {

auto identity(uint32_t file, TrackId track, const auto& call, uint32_t rank) {
    return std::tuple(call.start, StackKey::of(file, track, call.stack), call.name, rank);
}

// The end only decides between calls that a coarse clock cannot tell apart.
constexpr auto kOrder = [](const auto& entry) {
    return std::pair(identity(entry.file, entry.track, entry.call, entry.call.rank), entry.call.end);
};

// Finds the calls of one stack that lie beyond the depth limit, from their ends in reverse order.
class Nest {
public:
    bool is_too_deep(const CallEnd& call) {
        while (!callers_.empty() && !callers_.back().holds(call.start, call.end)) callers_.pop_back();
        if (callers_.size() == kMostDepth) return true;
        callers_.push_back({call.start, call.end});
        return false;
    }
    bool is_too_deep(const BlockHeader& calls) const {
        return callers_.size() == kMostDepth && callers_.back().holds(calls.from, calls.to);
    }

private:
    struct Caller {
        Nanos start;
        Nanos end;

        bool holds(Nanos from, Nanos to) const {
            return start <= from && to <= end && start < to && from < end;
        }
    };

    std::vector<Caller> callers_;
};

}  // namespace

CallEnds::CallEnds(const Trace& trace, Nanos from, Nanos to) : trace_(trace) {
    auto is_wanted = [&](const Block& block) { return block.header.to >= from && block.header.from <= to; };
    size_t calls = 0;
    for (const Block& block : trace.call_end_blocks) calls += is_wanted(block) ? block.header.items : 0;
    // A vector that grows needs room for its entries twice.
    entries_.reserve(std::min<size_t>(calls, kMostDepth + kMostDepth / 2));

    // No reader gets to the calls beyond the depth limit, so their ends need no memory.
    std::map<StackKey, Nest> nests;
    BlockReader reader(trace);
    for (size_t index = trace.call_end_blocks.size(); index-- > 0;) {
        const Block& block = trace.call_end_blocks[index];
        Nest& own = nests[StackKey::of(block, 0)];
        if (!is_wanted(block) || (trace.files[block.file].fibers.empty() && own.is_too_deep(block.header)))
            continue;
        const std::span<const CallEnd> ends = reader.call_ends(block);
        for (auto call = ends.rbegin(); call != ends.rend(); ++call) {
            if (call->end < from || call->start > to) continue;
            if (calls <= kMostDepth || !nests[StackKey::of(block, call->stack)].is_too_deep(*call))
                entries_.push_back({block.file, block.header.track, *call});
        }
    }
    std::ranges::sort(entries_, {}, kOrder);
}

const CallEnd* CallEnds::find(const Block& block, const Span& span, uint32_t rank) const {
    // A call's rank falls if it outlives a caller with the same start.
    constexpr uint32_t kRanksTried = 4;
    for (uint32_t fallen = 0; fallen <= std::min(rank, kRanksTried); fallen++) {
        const auto wanted = identity(block.file, block.header.track, span, rank - fallen);
        const auto found = std::ranges::lower_bound(entries_, std::pair(wanted, span.to), {}, kOrder);
        if (found != entries_.end() && kOrder(*found).first == wanted) return &found->call;
    }
    return nullptr;
}

template <typename Visit>
void CallEnds::for_each_open(const Block& block, std::span<const Span> spans, Visit visit) const {
    struct Caller {
        Nanos start = INT64_MIN;
        uint32_t rank = 0;
    };
    std::vector<Caller> callers(1);  // by depth, the open span one level up
    for (uint32_t index = 0; index < spans.size(); index++) {
        const Span& span = spans[index];
        const uint32_t rank = callers[span.depth].start == span.start ? callers[span.depth].rank + 1 : 0;
        if (span.depth + 1 == callers.size()) callers.emplace_back();
        callers[span.depth + 1] = {span.start, rank};
        if (span.outcome == Outcome::kUnknown) visit(index, find(block, span, rank));
    }
}

void CallEnds::add_callers(const Block& block, std::span<const Span> spans, std::vector<Note>& notes) const {
    for_each_open(block, spans, [&](uint32_t index, const CallEnd* call) {
        if (call != nullptr && call->caller) notes.push_back({call->end, kCallerNote, *call->caller, index});
    });
}

void CallEnds::complete(const Block& block, std::span<Span> spans, std::span<const Move> moves,
                        std::vector<Note>& notes) const {
    for_each_open(block, spans, [&](uint32_t index, const CallEnd* call) {
        Span& span = spans[index];
        if (call == nullptr) {
            const Nanos last =
                span.stack == 0 ? trace_.tracks[block.header.track].end : trace_.files[block.file].end;
            span.end = std::max(span.to, last);
            return;
        }
        span.outcome = call->outcome;
        span.end = call->end;
        span.paused = call->paused;
        if (call->caller) notes.push_back({call->end, kCallerNote, *call->caller, index});
        if (!call->result.empty()) notes.push_back({call->end, kResultNote, call->result, index});
    });
    for (size_t index = moves.size(); index-- > 0;) {
        Span& earlier = spans[moves[index].from];
        const Span& later = spans[moves[index].to];
        std::tie(earlier.outcome, earlier.end, earlier.paused) =
            std::tie(later.outcome, later.end, later.paused);
    }
}

}  // namespace luge::trace
