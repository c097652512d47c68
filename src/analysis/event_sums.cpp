#include "analysis/event_sums.h"

#include <algorithm>
#include <cmath>

namespace luge::analysis {
namespace {

uint64_t whole_number(double value) { return static_cast<uint64_t>(std::min(std::round(value), 1e19)); }

}  // namespace

uint64_t EventAmount::rounded() const { return whole_number(count); }
uint64_t EventAmount::error() const { return whole_number(2 * std::sqrt(variance)); }

EventSum EventSums::of(trace::NameId event) const {
    const auto found = std::ranges::find(sums_, event, &EventSum::event);
    return found != sums_.end() ? *found : EventSum{event};
}

EventSum& EventSums::edit(trace::NameId event) {
    const auto found = std::ranges::find(sums_, event, &EventSum::event);
    return found != sums_.end() ? *found : sums_.emplace_back(EventSum{event});
}

void EventSums::add_own(const EventSums& more) {
    for (const EventSum& sum : more.sums_) edit(sum.event).self.add(sum.self);
}

void EventSums::add_total(const EventSums& more) {
    for (const EventSum& sum : more.sums_) {
        EventSum& ours = edit(sum.event);
        ours.total.add(sum.total);
        ours.luges += sum.luges;
    }
}

}  // namespace luge::analysis
