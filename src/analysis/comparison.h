// What changed between the runs of two sides: by name, by call path and in all.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "analysis/call_tree.h"
#include "analysis/name_matching.h"
#include "analysis/selection.h"

namespace luge::analysis {

// A median of each side's runs.
struct OldAndNew {
    double old_value = 0;
    double new_value = 0;

    double change() const { return new_value - old_value; }
};

struct CallersShare {
    NameId name = 0;
    double change_ns = 0;
};

struct NameChange {
    NameId name = 0;  // an index into Comparison::names
    OldAndNew calls;
    OldAndNew self_ns;
    std::optional<double> noise_ns;     // unknown with one run a side
    bool is_estimated = false;          // some of its calls were only counted
    bool is_finding = false;            // the change is beyond noise, and matters to the whole run
    std::vector<CallersShare> callers;  // of a finding: the few through which most of the change came

    // The two add up to the change in self time.
    double by_calls_ns() const;
    double by_speed_ns() const { return self_ns.change() - by_calls_ns(); }
};

struct Comparison {
    std::vector<SharedName> names;
    std::vector<std::string> modules_without_symbols;
    std::vector<NameChange> changes;  // findings first, and then by the size of the change

    OldAndNew whole_ns;  // the self time of all names
    std::optional<double> whole_noise_ns;

    CallTree paths;  // only its shape
    std::vector<OldAndNew> path_self_ns;

    // With one run a side, any change counts.
    bool whole_has_changed() const { return std::abs(whole_ns.change()) > whole_noise_ns.value_or(0); }
};

// Each side needs a run.
Comparison compare(std::span<const Selection* const> old_runs, std::span<const Selection* const> new_runs);

}  // namespace luge::analysis
