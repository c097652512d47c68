#include "analysis/causal/item_waits.h"

#include <map>

namespace luge::analysis::causal {
namespace {

using trace::Span;

// Fewer calls on either side may be a handshake, after which the threads go their own ways.
constexpr int kLeastItems = 3;

// Tells the function calls next to a point, from the block that has it.
class Neighbours {
public:
    explicit Neighbours(const trace::Trace& trace)
        : trace_(trace), reader_(trace), is_counted_(trace.names.size()) {
        for (const trace::Block& block : trace.count_blocks)
            for (const trace::Count& count : reader_.counts(block)) is_counted_[count.name] = true;
    }

    // The outermost call that ended last before it.
    std::optional<NameId> before(Point point) {
        const Span* found = nullptr;
        for (const Span& span : spans_at(point))
            if (is_timed_function(span) && span.to <= point.time && (found == nullptr || span.to > found->to))
                found = &span;
        return found != nullptr ? std::optional(found->name) : std::nullopt;
    }

    std::optional<NameId> after(Point point) {
        for (const Span& span : spans_at(point))
            if (is_timed_function(span) && span.start >= point.time) return span.name;
        return std::nullopt;
    }

private:
    bool is_timed_function(const Span& span) const {
        return trace_.names[span.name].kind == trace::Kind::kFunction && !is_counted_[span.name];
    }

    std::span<const Span> spans_at(Point point) {
        const auto block = std::ranges::find_if(trace_.event_blocks, [&](const trace::Block& each) {
            return each.header.track == point.track && each.header.to >= point.time;
        });
        return block != trace_.event_blocks.end() ? reader_.spans(*block) : std::span<Span>();
    }

    const trace::Trace& trace_;
    trace::BlockReader reader_;
    std::vector<bool> is_counted_;
};

// One function's calls on one thread, so far.
struct Calls {
    int count = 0;
    Nanos last_end = 0;
    Nanos earlier_end = 0;
};

struct Queue {
    const Handover* handover;
    const Calls* produced;
    std::optional<std::pair<Nanos, Nanos>>
        last;  // the start of the consumer's call, and the end that it needs
};

}  // namespace

void add_item_waits(Dependencies& found) {
    if (found.handovers.empty()) return;
    using Key = std::pair<TrackId, NameId>;
    std::map<Key, Calls> calls;
    std::multimap<Key, Queue> queues;  // by the consumer
    Filter wanted;
    Neighbours neighbours(found.trace);
    for (const Handover& handover : found.handovers) {
        const std::optional<NameId> producer = neighbours.before(handover.signal);
        const std::optional<NameId> consumer = neighbours.after(handover.waking);
        // Threads that run the same function are peers.
        if (!producer || !consumer || producer == consumer) continue;
        calls.try_emplace({handover.waking.track, *consumer});
        queues.insert(
            {{handover.waking.track, *consumer}, {&handover, &calls[{handover.signal.track, *producer}]}});
        wanted.only_ids.insert(wanted.only_ids.end(), {*producer, *consumer});
    }
    if (queues.empty()) return;

    const Selection selection(found.trace, std::move(wanted), Selection::Ends::kEverywhere);
    for (CallStream stream(selection); const Call* call = stream.next();) {
        const auto own = calls.find({call->track, call->name});
        if (own == calls.end()) continue;
        own->second = {own->second.count + 1, call->end, own->second.last_end};
        for (auto [entry, end] = queues.equal_range(own->first); entry != end; ++entry) {
            const Calls& produced = *entry->second.produced;
            if (own->second.count >= kLeastItems && produced.count >= kLeastItems)
                entry->second.last = {
                    call->start, produced.last_end <= call->start ? produced.last_end : produced.earlier_end};
        }
    }
    for (const auto& [consumer, queue] : queues) {
        if (!queue.last || queue.last->second > queue.last->first) continue;
        const auto [start, needed] = *queue.last;
        const Point point{queue.handover->signal.track, needed};
        found.waits.push_back({consumer.first, start, start, Via::kCondition, queue.handover->object, false,
                               found.need_all({&point, 1})});
    }
}

}  // namespace luge::analysis::causal
