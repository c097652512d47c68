// How the work changed between the runs of two sides: by name, by call path and in all.
#pragma once

#include <cmath>

#include "analysis/compared_runs.h"

namespace luge::analysis {

struct CallersShare {
    NameId name = 0;
    double change_ns = 0;
};

struct NameChange {
    NameId name = 0;  // an index into Comparison::names
    OldAndNew calls;
    OldAndNew self_ns;
    OldAndNew work_ns;  // see NameProfile::work
    double noise_ns = 0;
    bool has_calls = true;              // in all runs
    bool is_estimated = false;          // samples tell its time, in some run
    bool is_finding = false;            // the change is beyond noise, and matters to the whole run
    std::vector<CallersShare> callers;  // of a finding: the few through which most of the change came

    // by_calls_ns() and by_speed_ns() add up to the change in work.
    double by_calls_ns() const;
    double by_speed_ns() const { return work_ns.change() - by_calls_ns(); }
};

struct Comparison {
    std::vector<SharedName> names;
    std::vector<NameChange> changes;  // findings first, and then by the size of the change

    OldAndNew whole_ns;                    // the work of all names
    std::optional<double> whole_noise_ns;  // unknown with one run a side
    double whole_error_ns = 0;             // of the profiles themselves
    OldAndNew idle_ns;
    OldAndNew waiting_ns;  // for a CPU
    // How many times as long the typical function runs, which may be the machine's doing.
    double common_factor = 1;
    bool mixes_samples = false;  // some runs have samples, and others have none

    CallTree paths;  // only its shape
    std::vector<OldAndNew> path_work_ns;

    double least_whole_change_ns() const { return whole_noise_ns.value_or(whole_error_ns); }
    bool whole_has_changed() const { return std::abs(whole_ns.change()) > least_whole_change_ns(); }
};

Comparison compare(const ComparedRuns& runs);

}  // namespace luge::analysis
