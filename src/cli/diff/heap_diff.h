// Prints what `luge diff` has found about memory.
#pragma once

#include "analysis/heap/heap_comparison.h"
#include "cli/reading.h"

namespace luge::cli {

struct HeapDiff {
    const analysis::HeapComparison& comparison;
    uint64_t limit = 0;
    bool lists_all = false;  // a table otherwise has only the functions that changed
    bool is_complete = true;
    Json gates;
};

void print_heap_diff(Output& output, Format format, const HeapDiff& diff);

}  // namespace luge::cli
