// What changed in the use of memory from the old runs to the new, by function.
#pragma once

#include "analysis/gates.h"
#include "analysis/heap/heap_view.h"

namespace luge::analysis {

// In the order of the measures of gates, from Measure::kPeak on.
inline constexpr std::array kComparedMeasures = {HeapMeasure::kPeak, HeapMeasure::kLeaks, HeapMeasure::kBytes,
                                                 HeapMeasure::kAllocations};

// The means of the two sides, and by how much they may differ by chance.
struct HeapChange {
    OldAndNew values;
    double noise = 0;
};
using HeapChanges = std::array<HeapChange, kComparedMeasures.size()>;

struct FunctionHeap {
    std::string name;
    HeapChanges own;    // with that of the standard library's functions that it calls
    HeapChanges total;  // with that of all its callees
};

struct HeapComparison {
    HeapChanges whole;
    std::vector<FunctionHeap> functions;  // those with the largest changes of their own first
};

// Throws an Error if a trace has no heap.
HeapComparison compare_heaps(std::span<const Selection* const> old_runs,
                             std::span<const Selection* const> new_runs);

// A gate without a glob is for the whole run. An excess's name is an index of HeapComparison::functions.
// Throws an Error if the glob matches nothing.
GateResult check_gate(const HeapComparison& comparison, const Gate& gate);

}  // namespace luge::analysis
