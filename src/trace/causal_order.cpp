#include "trace/causal_order.h"

#include <algorithm>
#include <span>

namespace luge::trace {
namespace {

constexpr size_t kSearchedStays = 128;
constexpr size_t kMostPivots = 16;  // each may be linked to all clocks

}  // namespace

void CausalOrder::add(const Participant& participant) {
    if (participant.ranks > 0) return add_to_barrier(participant);
    const auto [other, is_new] = messages_.try_emplace(participant.id, participant.stay);
    if (is_new) return;
    order(other->second, participant.stay);
    messages_.erase(other);
}

// Of the ranks that share a clock, only the last to enter and the first to leave matter.
void CausalOrder::add_to_barrier(const Participant& participant) {
    Barrier& barrier = barriers_[participant.id];
    const std::span<Stay> latest =
        std::span(barrier.stays).last(std::min(barrier.stays.size(), kSearchedStays));
    if (const auto same = std::ranges::find(latest, participant.stay.clock, &Stay::clock);
        same != latest.end()) {
        same->begin = std::max(same->begin, participant.stay.begin);
        same->end = std::min(same->end, participant.stay.end);
    } else {
        barrier.stays.push_back(participant.stay);
        pending_stays_++;
    }
    if (++barrier.arrived < participant.ranks) return;
    close(barrier);
    barriers_.erase(participant.id);
}

void CausalOrder::finish() {
    for (const auto& [id, barrier] : barriers_) close(barrier);
    barriers_.clear();
}

// All pairs would be too many. The shortest stay is that of the last to arrive, which bounds the others best.
void CausalOrder::close(const Barrier& barrier) {
    const Stay pivot = std::ranges::min(barrier.stays, {}, [&](const Stay& stay) {
        return std::pair(pivots_.size() >= kMostPivots && !pivots_.contains(stay.clock),
                         stay.end == Stay::kNoEnd ? Stay::kNoEnd : stay.end - stay.begin);
    });
    pivots_.insert(pivot.clock);
    for (const Stay& stay : barrier.stays) order(pivot, stay);
    pending_stays_ -= barrier.stays.size();
}

void CausalOrder::order(const Stay& a, const Stay& b) {
    if (a.begin != Stay::kNoBegin && b.end != Stay::kNoEnd) fit_.add({a.clock, a.begin}, {b.clock, b.end});
    if (b.begin != Stay::kNoBegin && a.end != Stay::kNoEnd) fit_.add({b.clock, b.begin}, {a.clock, a.end});
}

}  // namespace luge::trace
