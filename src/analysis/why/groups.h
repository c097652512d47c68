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
    bool is_estimated = false;  // from a random part of them
    Nanos median_extra_ns = 0;  // over the median call, like the next three
    Nanos least_extra_ns = 0;
    Nanos most_extra_ns = 0;
    double total_extra_ns = 0;
    std::vector<trace::TrackId> holders;
    std::string description;  // no other group has the same
};

// Each call has the cause of its index. The program's own causes come first, and then all go by their time.
std::vector<CauseGroup> group_by_cause(const Evidence& evidence, NameId own_name,
                                       std::span<const PickedCall> calls, std::span<const Cause> causes,
                                       Nanos median_ns);

}  // namespace luge::analysis
