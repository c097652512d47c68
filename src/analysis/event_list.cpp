#include "analysis/event_list.h"

#include <algorithm>
#include <cmath>

#include "support/ascii.h"
#include "trace/sample_note.h"

namespace luge::analysis {
namespace {

// The events go by libpfm4's full names, after this prefix.
constexpr std::string_view kGeneral = "perf::PERF_COUNT_";

struct KnownRatio {
    std::string_view key;
    std::string_view heading;
    std::string_view numerator;
    std::string_view denominator;
    double factor;
};

constexpr KnownRatio kRatios[] = {
    {"instructions_per_cycle", "IPC", "HW_INSTRUCTIONS", "HW_CPU_CYCLES", 1},
    {"gigahertz", "GHz", "HW_CPU_CYCLES", "SW_TASK_CLOCK", 1},
    {"cache_miss_percent", "Cache miss %", "HW_CACHE_MISSES", "HW_CACHE_REFERENCES", 100},
    {"cache_misses_per_1000_instructions", "Cache MPKI", "HW_CACHE_MISSES", "HW_INSTRUCTIONS", 1000},
    {"branch_miss_percent", "Branch miss %", "HW_BRANCH_MISSES", "HW_BRANCH_INSTRUCTIONS", 100},
    {"branch_misses_per_1000_instructions", "Branch MPKI", "HW_BRANCH_MISSES", "HW_INSTRUCTIONS", 1000},
    {"l1_load_miss_percent", "L1 miss %", "HW_CACHE_L1D:READ:MISS", "HW_CACHE_L1D:READ:ACCESS", 100},
    {"llc_load_miss_percent", "LLC miss %", "HW_CACHE_LL:READ:MISS", "HW_CACHE_LL:READ:ACCESS", 100},
    {"dtlb_load_miss_percent", "dTLB miss %", "HW_CACHE_DTLB:READ:MISS", "HW_CACHE_DTLB:READ:ACCESS", 100},
    {"frontend_stall_percent", "Front stall %", "HW_STALLED_CYCLES_FRONTEND", "HW_CPU_CYCLES", 100},
    {"backend_stall_percent", "Back stall %", "HW_STALLED_CYCLES_BACKEND", "HW_CPU_CYCLES", 100},
    {"major_fault_percent", "Major fault %", "SW_PAGE_FAULTS_MAJ", "SW_PAGE_FAULTS", 100},
};

}  // namespace

std::optional<EventRatio::Value> EventRatio::of(const CallSums& sums, EventAmount EventSum::*part) const {
    const EventAmount above = sums.of_event(numerator).*part;
    const EventAmount below = sums.of_event(denominator).*part;
    if (below.rounded() == 0) return std::nullopt;
    const double ratio = above.count / below.count;
    return Value{factor * ratio,
                 factor * 2 * std::sqrt(above.variance + ratio * ratio * below.variance) / below.count};
}

EventList::EventList(const trace::Trace& trace) {
    for (const trace::Name& name : trace.names)
        if (trace::is_perf_event(name)) events.push_back(name.id);
    if (events.size() < 2) return;
    auto find_general = [&](std::string_view event, std::string_view mode) {
        const std::string symbol = std::string(kGeneral).append(event).append(mode);
        return std::ranges::find_if(events, [&](NameId id) { return trace.names[id].symbol == symbol; });
    };
    for (const KnownRatio& known : kRatios) {
        // Both must have been counted in the same modes.
        for (std::string_view mode : {"", ":u", ":k"}) {
            const auto numerator = find_general(known.numerator, mode);
            const auto denominator = find_general(known.denominator, mode);
            if (numerator == events.end() || denominator == events.end()) continue;
            ratios.push_back({known.key, known.heading, *numerator, *denominator, known.factor});
            break;
        }
    }
}

std::optional<NameId> EventList::find(const trace::Trace& trace, std::string_view name) const {
    for (const std::string& wanted : {lower_case(name), lower_case(name) + ":u"})
        for (NameId event : events)
            if (lower_case(trace.names[event].text) == wanted) return event;
    return std::nullopt;
}

}  // namespace luge::analysis
