// Puts slow calls into groups, each of one cause and of about one length.
#pragma once

#include <string>
#include <vector>

#include "analysis/why/call_picker.h"
#include "analysis/why/causes.h"

namespace luge::analysis {

struct CauseGroup {
    Cause cause;  // of the example, whose extra time is the group's median
    PickedCall example;
    double calls = 0;
    bool is_estimated = false;  // from a random sample of the calls
    Nanos median_extra_ns = 0;  // extra time is the time beyond that of the median call
    Nanos least_extra_ns = 0;
    Nanos most_extra_ns = 0;
    double total_extra_ns = 0;
    std::vector<trace::TrackId> holders;
    std::string description;  // no other group has the same
};

// `causes` has one cause for each call. Groups are sorted by total extra time, with the program's own first.
std::vector<CauseGroup> group_by_cause(const Evidence& evidence, NameId own_name,
                                       std::span<const PickedCall> calls, std::span<const Cause> causes,
                                       Nanos median_ns);

}  // namespace luge::analysis
