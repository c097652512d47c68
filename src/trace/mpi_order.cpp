#include "trace/mpi_order.h"

#include <algorithm>
#include <span>

namespace luge::trace {
namespace {

constexpr size_t kSearchedStays = 128;
constexpr size_t kMostPivots = 16;  // each may be linked to all clocks

}  // namespace

void MpiOrder::add(const MpiPart& part) {
    if (part.ranks > 0) return add_to_meeting(part);
    const auto [other, is_new] = messages_.try_emplace(part.id, part.stay);
    if (is_new) return;
    order(other->second, part.stay);
    messages_.erase(other);
}

// Of the ranks that share a clock, only the last to enter and the first to leave matter.
void MpiOrder::add_to_meeting(const MpiPart& part) {
    Meeting& meeting = meetings_[part.id];
    const std::span<Stay> latest =
        std::span(meeting.stays).last(std::min(meeting.stays.size(), kSearchedStays));
    if (const auto same = std::ranges::find(latest, part.stay.clock, &Stay::clock); same != latest.end()) {
        same->begin = std::max(same->begin, part.stay.begin);
        same->end = std::min(same->end, part.stay.end);
    } else {
        meeting.stays.push_back(part.stay);
        pending_stays_++;
    }
    if (++meeting.arrived < part.ranks) return;
    close(meeting);
    meetings_.erase(part.id);
}

void MpiOrder::finish() {
    for (const auto& [id, meeting] : meetings_) close(meeting);
    meetings_.clear();
}

// All pairs would be too many. The shortest stay is that of the last to arrive, which bounds the others best.
void MpiOrder::close(const Meeting& meeting) {
    const Stay pivot = std::ranges::min(meeting.stays, {}, [&](const Stay& stay) {
        return std::pair(pivots_.size() >= kMostPivots && !pivots_.contains(stay.clock),
                         stay.end == Stay::kNoEnd ? Stay::kNoEnd : stay.end - stay.begin);
    });
    pivots_.insert(pivot.clock);
    for (const Stay& stay : meeting.stays) order(pivot, stay);
    pending_stays_ -= meeting.stays.size();
}

void MpiOrder::order(const Stay& a, const Stay& b) {
    if (a.begin != Stay::kNoBegin && b.end != Stay::kNoEnd) fit_.add({a.clock, a.begin}, {b.clock, b.end});
    if (b.begin != Stay::kNoBegin && a.end != Stay::kNoEnd) fit_.add({b.clock, b.begin}, {a.clock, a.end});
}

}  // namespace luge::trace
