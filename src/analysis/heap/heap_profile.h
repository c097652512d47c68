// Where the memory went: the sums of a trace's allocations, by call path.
#pragma once

#include <array>

#include "analysis/profile/path_tree.h"
#include "analysis/selection.h"
#include "trace/heap/ledger.h"

namespace luge::analysis {

using trace::HeapAmount;

// A function, and the place in it from which the path goes on.
struct HeapFrame {
    NameId name = 0;
    uint32_t file = 0;  // of HeapProfile::files
    uint32_t line = 0;
    bool is_standard = false;  // see why/standard_library.h
};

struct HeapNode {
    NodeId parent = 0;
    uint32_t name = 0;  // the index of its HeapFrame
};

// The live bytes at even steps from the first selected event to the last.
using HeapHistory = std::array<uint64_t, 17>;

// What one process has allocated by one path.
struct HeapEntry {
    static constexpr uint32_t kNoHistory = UINT32_MAX;

    NodeId node = 0;
    std::optional<trace::ProcessId> process;  // unless a flight recorder has forgotten it
    trace::Pool pool = trace::Pool::kMalloc;
    uint32_t history = kNoHistory;
    trace::HeapSums sums;
};

struct HeapRequest {
    std::optional<std::vector<trace::Pool>> pools;  // or else the usual ones
    bool wants_history = false;
};

struct HeapProfile {
    PathTree<HeapNode> tree;
    std::vector<HeapFrame> frames;
    std::vector<std::string> files{1};
    std::vector<HeapEntry> entries;
    std::vector<HeapHistory> histories;

    trace::HeapSums total;
    std::array<uint64_t, trace::kPools> peak_by_pool{};
    HeapAmount kept_by_runtime;  // until the exit, by design; so it does not count as leaked
    uint64_t unmatched_releases = 0;
    uint32_t interval = 0;           // of sampling, or 0
    std::optional<Nanos> peak_time;  // unless there are several files, whose peaks are added
    std::optional<Nanos> until;      // where the selection ends, if before the trace does
    bool has_exit = false;           // of a selected process, without which nothing has leaked
    bool is_folded = false;          // older events have given way to their sums
};

bool has_heap(const trace::Trace& trace);
// Whether programs ran whose allocations are all missing.
bool has_unhooked_programs(const trace::Trace& trace);

// The peak is that of what is selected. With a time range, the blocks from before it are live in it, and
// otherwise do not count. Throws an Error if the trace has no heap, or cannot be filtered so.
HeapProfile build_heap_profile(const Selection& selection, const HeapRequest& request = {});

}  // namespace luge::analysis
