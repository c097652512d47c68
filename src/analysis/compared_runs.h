// The profiles of the runs of two sides, under names that they all share.
#pragma once

#include <deque>

#include "analysis/name_matching.h"
#include "analysis/noise.h"
#include "analysis/run_profile.h"

namespace luge::analysis {

class ComparedRuns {
public:
    // Each side needs a run.
    ComparedRuns(std::span<const Selection* const> old_runs, std::span<const Selection* const> new_runs);

    const MatchedNames& names() const { return names_; }
    // The old runs come first.
    const std::deque<RunProfile>& all() const { return runs_; }

    // Asks each run for a number, in the order of all().
    RunValues values(auto value_of_run) const {
        RunValues values;
        for (size_t run = 0; run < runs_.size(); run++)
            (run < old_count_ ? values.old_values : values.new_values)
                .push_back(static_cast<double>(value_of_run(runs_[run])));
        return values;
    }
    RunValues values(NameId name, auto value_of_name) const {
        return values([&](const RunProfile& run) { return value_of_name(run.of_name(name)); });
    }
    bool holds_in_all(NameId name, bool NameProfile::*fact) const;

private:
    size_t old_count_;
    MatchedNames names_;
    std::deque<RunProfile> runs_;
};

}  // namespace luge::analysis
