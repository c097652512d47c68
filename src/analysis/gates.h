// Limits on how much single functions may grow from the old runs to the new.
#pragma once

#include <string>

#include "analysis/compared_runs.h"

namespace luge::analysis {

// kCpu and kWork include a function's callees. So do those from kPeak on, which heap/heap_comparison.h
// judges.
enum class Measure : uint8_t { kCpu, kWork, kP99, kCalls, kPeak, kLeaks, kBytes, kAllocations };

struct Gate {
    std::string glob;  // each name that it matches is judged by itself
    Measure measure = Measure::kCpu;
    double percent = 0;
};

// A name that grew by more than a gate allows.
struct Excess {
    NameId name = 0;
    OldAndNew values;
    double noise = 0;

    bool fails() const { return values.change() > noise; }
};

struct GateResult {
    size_t names = 0;              // that were judged
    std::vector<Excess> excesses;  // those that fail first, and then by the size of the change

    bool fails() const { return !excesses.empty() && excesses.front().fails(); }
};

// Throws an Error if the glob matches nothing that has this measure, or a name whose calls are not exact.
GateResult check_gate(const ComparedRuns& runs, const Gate& gate);

}  // namespace luge::analysis
