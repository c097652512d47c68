#include "analysis/compared_runs.h"

#include <algorithm>

namespace luge::analysis {

ComparedRuns::ComparedRuns(std::span<const Selection* const> old_runs,
                           std::span<const Selection* const> new_runs)
    : old_count_(old_runs.size()) {
    std::vector<const Selection*> runs(old_runs.begin(), old_runs.end());
    runs.insert(runs.end(), new_runs.begin(), new_runs.end());
    std::vector<const trace::Trace*> traces(runs.size());
    std::ranges::transform(runs, traces.begin(), [](const Selection* run) { return &run->trace(); });
    names_ = match_names(traces);
    for (size_t run = 0; run < runs.size(); run++)
        runs_.emplace_back(*runs[run], names_.by_trace[run], names_.shared.size());
}

bool ComparedRuns::holds_in_all(NameId name, bool NameProfile::*fact) const {
    return std::ranges::all_of(runs_, [&](const RunProfile& run) { return run.of_name(name).*fact; });
}

}  // namespace luge::analysis
