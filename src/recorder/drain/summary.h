// The figures of a finished recording.
#pragma once

#include "recorder/modules/selection.h"
#include "trace/model.h"
#include "trace/wording.h"

namespace luge::recorder {

struct SavedSnapshot {
    std::string folder;  // within the trace's
    trace::SlowCall call;
};

struct FlightSummary {
    trace::Window window;
    uint64_t slow_calls = 0;
    std::vector<SavedSnapshot> snapshots;  // slowest first
    std::vector<std::string> unmatched_triggers;
    std::vector<std::string> failures;
};

struct BudgetSummary {
    double allowed = 0;  // both are shares of the untraced time
    double estimated = 0;
    std::vector<trace::Name> removed;
};

struct HeapSummary {
    uint64_t allocations = 0;
    uint64_t peak_bytes = 0;
    bool is_sampled = false;
};

struct Summary {
    trace::Process program;  // the last one that the first process ran
    trace::Nanos duration = 0;
    size_t processes = 0;
    size_t still_running = 0;
    std::vector<int> running_pids;  // in Luge's pid namespace
    trace::KilledProcesses killed;  // besides the first
    size_t threads = 0;
    size_t timed_functions = 0;
    size_t counted_functions = 0;
    std::vector<trace::Module> modules;
    uint64_t timed_calls = 0;
    uint64_t counted_calls = 0;
    uint64_t samples = 0;
    bool has_mpi = false;
    bool has_fibers = false;
    uint64_t bytes = 0;
    std::optional<std::filesystem::path> file;  // where it is now, unless it has been deleted
    double overhead_ns = 0;                     // an estimate, summed over all threads
    std::vector<Filter> unmatched_filters;
    std::vector<std::string> gaps;  // the first few
    std::optional<std::string> write_failure;
    std::optional<FlightSummary> flight;
    std::optional<BudgetSummary> budget;
    std::optional<HeapSummary> heap;
};

}  // namespace luge::recorder
