#include "analysis/why/evidence.h"

#include <cmath>

#include "analysis/profile/attribution.h"

namespace luge::analysis {

Evidence::Evidence(const trace::Trace& read)
    : trace(read),
      everything(read, {}, Selection::Ends::kEverywhere),
      samples(everything),
      counted_calls(everything.counted_calls()) {
    for (const trace::Name& name : trace.names)
        probe_ns.push_back(std::llround(probe_time_inside(trace, name.id)));
}

}  // namespace luge::analysis
