// Prints why the slow calls of a name were slow.
#pragma once

#include "analysis/statistics.h"
#include "analysis/why/common_values.h"
#include "analysis/why/explanation.h"
#include "cli/reading.h"

namespace luge::cli {

struct WhyReport {
    const trace::Trace& trace;
    const analysis::Explanation& explanation;
    const analysis::NameStatistics& statistics;  // which know Luge's part of a duration
    std::span<const analysis::CauseGroup> groups;
    std::string name;                 // as it was typed
    std::vector<std::string> folder;  // the trace's, as it was typed; empty for the default
    const analysis::PickedValues& values;
};

void print_why(Output& output, Format format, const WhyReport& report);

}  // namespace luge::cli
