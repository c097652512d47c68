#include "analysis/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/noise.h"
#include "analysis/run_profile.h"

namespace luge::analysis {
namespace {

// How often noise may pass for a change: in the whole run, or in any of its names.
constexpr double kWholeFalseAlarms = 0.02;
constexpr double kNameFalseAlarms = 0.01;
// A smaller change is no finding, however steady.
constexpr double kLeastShareOfWhole = 0.01;
constexpr double kLeastShareOfName = 0.1;
constexpr double kLeastNs = 100'000;
// What two runs may differ by, if nothing is known of the noise.
constexpr double kAssumedNoiseShare = 0.25;
constexpr double kAssumedNoiseNs = 1'000'000;
constexpr size_t kMostCallers = 3;

// One value for each run.
struct Runs {
    std::vector<double> old_values;
    std::vector<double> new_values;

    OldAndNew medians() const { return {median(old_values), median(new_values)}; }
    std::optional<double> noise(double probability) const {
        return noise_between(old_values, new_values, probability);
    }
};

class Comparer {
public:
    Comparer(std::span<const Selection* const> runs, size_t old_count, const MatchedNames& matched)
        : old_count_(old_count), names_(matched.shared.size()) {
        for (size_t run = 0; run < runs.size(); run++)
            profiles_.emplace_back(*runs[run], matched.by_trace[run], names_);
        for (const RunProfile& profile : profiles_) {
            std::vector<uint64_t>& self_ns = self_ns_.emplace_back();
            for (NameId name = 0; name < names_; name++) self_ns.push_back(profile.of_name(name).self_ns);
        }
    }

    void compare_whole(Comparison& comparison) const {
        const Runs whole =
            samples([&](size_t run) { return std::reduce(self_ns_[run].begin(), self_ns_[run].end()); });
        comparison.whole_ns = whole.medians();
        comparison.whole_noise_ns = whole.noise(kWholeFalseAlarms);
    }

    void compare_names(Comparison& comparison) const {
        const double least_ns = std::max(comparison.whole_ns.old_value * kLeastShareOfWhole, kLeastNs);
        // The more names could be findings, the more chances noise has.
        double candidates = 0;
        for (NameId name = 0; name < names_; name++) {
            const OldAndNew self = self_of(name).medians();
            candidates += std::max(self.old_value, self.new_value) >= least_ns;
        }
        for (NameId name = 0; name < names_; name++) {
            NameChange change = change_of(name, least_ns, kNameFalseAlarms / std::max(candidates, 1.0));
            // Its calls went unseen from some time on, which says nothing of the program.
            if (comparison.names[name].name.removed) change.is_finding = false;
            if (change.calls.old_value + change.calls.new_value + change.self_ns.old_value +
                    change.self_ns.new_value >
                0)
                comparison.changes.push_back(change);
        }
        std::ranges::sort(comparison.changes, {}, [](const NameChange& change) {
            return std::tuple(!change.is_finding, -std::abs(change.self_ns.change()), change.name);
        });
    }

    void compare_paths(Comparison& comparison) const {
        std::vector<std::vector<uint64_t>> self_ns(profiles_.size());
        for (size_t run = 0; run < profiles_.size(); run++) {
            const CallTree& tree = profiles_[run].tree();
            std::vector<NodeId> shared(tree.size(), CallTree::kRoot);
            for (NodeId id = 1; id < tree.size(); id++) {
                shared[id] = comparison.paths.child(shared[tree[id].parent], tree[id].name);
                self_ns[run].resize(comparison.paths.size());
                self_ns[run][shared[id]] = tree[id].sums.self_ns;
            }
        }
        for (NodeId id = 0; id < comparison.paths.size(); id++) {
            comparison.path_self_ns.push_back(samples([&](size_t run) {
                                                  return id < self_ns[run].size() ? self_ns[run][id] : 0;
                                              }).medians());
        }
    }

private:
    Runs samples(auto value_of_run) const {
        Runs all;
        for (size_t run = 0; run < profiles_.size(); run++) {
            const std::optional<double> value = value_of_run(run);
            if (value) (run < old_count_ ? all.old_values : all.new_values).push_back(*value);
        }
        return all;
    }

    Runs self_of(NameId name) const {
        return samples([&](size_t run) { return self_ns_[run][name]; });
    }

    NameChange change_of(NameId name, double least_ns, double false_alarms) const {
        const Runs self = self_of(name);
        NameChange change{
            .name = name,
            .calls = samples([&](size_t run) { return profiles_[run].of_name(name).calls; }).medians(),
            .self_ns = self.medians(),
            .noise_ns = self.noise(false_alarms),
            .is_estimated = std::ranges::any_of(profiles_, [&](const RunProfile& profile) {
                return profile.of_name(name).counted_calls > 0;
            })};
        const double smaller_ns = std::min(change.self_ns.old_value, change.self_ns.new_value);
        // One disturbed run inflates the measured noise, but what any two runs would show still counts.
        const double bound_ns = inner_spread(self.old_values, self.new_values) +
                                std::max(smaller_ns * kAssumedNoiseShare, kAssumedNoiseNs);
        if (change.noise_ns) change.noise_ns = std::min(*change.noise_ns, bound_ns);
        change.is_finding =
            std::abs(change.self_ns.change()) >
            std::max({change.noise_ns.value_or(bound_ns), least_ns, smaller_ns * kLeastShareOfName});
        return change;
    }

    const size_t old_count_;  // the old runs come first
    const size_t names_;
    std::vector<RunProfile> profiles_;
    std::vector<std::vector<uint64_t>> self_ns_;  // by run and name
};

void add_callers(Comparison& comparison) {
    std::map<NameId, std::map<NameId, double>> by_name;
    for (const NameChange& change : comparison.changes)
        if (change.is_finding) by_name[change.name];
    for (NodeId id = 1; id < comparison.paths.size(); id++) {
        const NodeId parent = comparison.paths[id].parent;
        if (const auto found = by_name.find(comparison.paths[id].name);
            found != by_name.end() && parent != CallTree::kRoot)
            found->second[comparison.paths[parent].name] += comparison.path_self_ns[id].change();
    }
    for (NameChange& change : comparison.changes) {
        if (!change.is_finding) continue;
        for (const auto& [caller, change_ns] : by_name[change.name])
            if (change_ns / change.self_ns.change() >= kLeastShareOfName)
                change.callers.push_back({caller, change_ns});
        std::ranges::stable_sort(change.callers, std::greater(),
                                 [](const CallersShare& share) { return std::abs(share.change_ns); });
        change.callers.resize(std::min(change.callers.size(), kMostCallers));
    }
}

}  // namespace

// The added calls are charged at the mean of the two costs, so that swapping the sides only changes signs.
double NameChange::by_calls_ns() const {
    if (calls.change() == 0) return 0;
    if (calls.old_value == 0 || calls.new_value == 0) return self_ns.change();
    return calls.change() *
           std::midpoint(self_ns.old_value / calls.old_value, self_ns.new_value / calls.new_value);
}

Comparison compare(std::span<const Selection* const> old_runs, std::span<const Selection* const> new_runs) {
    std::vector<const Selection*> runs(old_runs.begin(), old_runs.end());
    runs.insert(runs.end(), new_runs.begin(), new_runs.end());
    std::vector<const trace::Trace*> traces(runs.size());
    std::ranges::transform(runs, traces.begin(), [](const Selection* run) { return &run->trace(); });
    MatchedNames matched = match_names(traces);

    const Comparer comparer(runs, old_runs.size(), matched);
    Comparison comparison{.names = std::move(matched.shared),
                          .modules_without_symbols = std::move(matched.modules_without_symbols)};
    comparer.compare_whole(comparison);
    comparer.compare_names(comparison);
    comparer.compare_paths(comparison);
    add_callers(comparison);
    return comparison;
}

}  // namespace luge::analysis
