// How often the kernel's performance events, such as cycles or page faults, occurred on a call path.
#pragma once

#include <vector>

#include "trace/model.h"

namespace luge::analysis {

struct EventAmount {
    double count = 0;
    double variance = 0;

    void add(const EventAmount& more) {
        count += more.count;
        variance += more.variance;
    }
    uint64_t rounded() const;
    // Two standard deviations.
    uint64_t error() const;
};

struct EventSum {
    trace::NameId event = 0;
    EventAmount self;
    EventAmount total;
    double luges = 0;  // in Luge's code within these calls, and so in neither of the two
};

class EventSums {
public:
    // All 0 if there were none.
    EventSum of(trace::NameId event) const;
    EventSum& edit(trace::NameId event);
    const std::vector<EventSum>& all() const { return sums_; }

    void add_own(const EventSums& more);
    void add_total(const EventSums& more);

private:
    std::vector<EventSum> sums_;
};

}  // namespace luge::analysis
