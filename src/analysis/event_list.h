// The performance events that a trace has, and the ratios that can be made of them.
#pragma once

#include <optional>
#include <string_view>

#include "analysis/call_tree.h"
#include "trace/trace.h"

namespace luge::analysis {

struct EventRatio {
    std::string_view key;      // for programs: `instructions_per_cycle`
    std::string_view heading;  // for people: `IPC`
    NameId numerator = 0;
    NameId denominator = 0;
    double factor = 1;

    struct Value {
        double value;
        double error;  // two standard deviations
    };
    // `part` is the self or the total amount. Nothing where there is none of the denominator.
    std::optional<Value> of(const CallSums& sums, EventAmount EventSum::*part) const;
};

struct EventList {
    explicit EventList(const trace::Trace& trace);

    // By its name in any case, with or without the `:u` that a lack of privileges adds.
    std::optional<NameId> find(const trace::Trace& trace, std::string_view name) const;

    std::vector<NameId> events;  // in the order in which they were asked for
    std::vector<EventRatio> ratios;
};

}  // namespace luge::analysis
