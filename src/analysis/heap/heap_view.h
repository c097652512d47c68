// The questions that a heap profile answers, each as a ranking of call paths.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/heap/heap_profile.h"

namespace luge::analysis {

enum class HeapMeasure : uint8_t {
    kPeak,
    kLive,  // where the selection ends, or else where each process does
    kLeaks,
    kAllocations,
    kBytes,
    kTemporary,
    kGrowth,
    kFailures,
};

// In the order of HeapMeasure, as users type them.
inline constexpr std::array<std::string_view, 8> kHeapMeasures = {
    "peak", "live", "leaks", "allocations", "bytes", "temporary", "growing", "failures"};
std::optional<HeapMeasure> parse_heap_measure(std::string_view word);

struct HeapView {
    const HeapProfile& profile;
    HeapMeasure measure;

    // Whether paths are weighed by their blocks, and not by their bytes.
    bool counts_blocks() const {
        return measure == HeapMeasure::kAllocations || measure == HeapMeasure::kTemporary ||
               measure == HeapMeasure::kFailures;
    }
    // Growth needs a history, and so has only rows.
    HeapAmount amount_of(const trace::HeapSums& sums) const;
    uint64_t weight_of(HeapAmount amount) const { return counts_blocks() ? amount.blocks() : amount.bytes; }
};

struct HeapRow {
    std::vector<uint32_t> frames;  // innermost first
    HeapAmount amount;             // of growth, only the bytes
    trace::HeapSums sums;
    HeapHistory history{};
};

struct HeapGrouping {
    uint32_t depth = UINT32_MAX;  // paths are one row if that many of their innermost frames are equal
    // Keeps only the program's own frames, and the library's function that the innermost has called.
    bool hides_standard = false;
    std::optional<trace::ProcessId> process;
    uint64_t most_rows = UINT64_MAX;
};

struct HeapRanking {
    std::vector<HeapRow> rows;  // the heaviest first
    size_t left_out = 0;
    HeapAmount total;  // with those
};

HeapRanking rank_paths(const HeapView& view, const HeapGrouping& grouping);

// For the formats that draw a call tree: each node has the weight in place of its time.
CallTree as_call_tree(const HeapView& view);

}  // namespace luge::analysis
