#include "analysis/comparison.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace luge::analysis {
namespace {

// How often noise may pass for a change: in the whole run, or in any of its names.
constexpr double kWholeFalseAlarms = 0.02;
constexpr double kNameFalseAlarms = 0.01;
// A smaller change is no finding, however steady.
constexpr double kLeastShareOfWhole = 0.01;
constexpr double kLeastShareOfName = 0.1;
constexpr double kLeastNs = 100'000;
// What any two runs may differ by, beyond the errors of their profiles: caches and interrupts treat functions
// unevenly, and a wait ends late if no CPU is free.
constexpr double kUnevenShare = 0.3;  // and up to as much again under load
constexpr double kUnevenShareOfWait = 0.5;
constexpr double kUnevenShareOfWhole = 0.03;
constexpr double kLoadsShareOfWhole = 0.12;  // more, as other programs empty the caches
constexpr double kUnevenNs = 1'000'000;
constexpr double kLateWakeUpNs = 2'000'000;
// A machine's clock rate and its neighbours change its speed by up to this factor. It takes a few functions
// to tell that from a change of the program.
constexpr double kMostMachineFactor = 1.5;
constexpr size_t kFunctionsForFactor = 3;
constexpr double kSamplesForFactor = 10;  // in each of them
// Most names do not change, so they show how unlike two runs are. If a quarter of them use up more than a
// third of their noise, the noise of all is widened.
constexpr size_t kNamesForScatter = 8;
constexpr double kNoisePerQuartile = 3;
constexpr double kMostWidening = 3;
constexpr size_t kMostCallers = 3;

// The median. Of two in the middle it is the one nearer to 1, since the other may be the change itself.
double typical_factor(std::vector<double> factors) {
    std::ranges::sort(factors);
    return std::clamp(1.0, factors[(factors.size() - 1) / 2], factors[factors.size() / 2]);
}

class Comparer {
public:
    Comparer(const ComparedRuns& runs, Comparison& comparison) : runs_(runs), comparison_(comparison) {}

    void compare_whole() {
        auto sums = [&](auto value_of_name) {
            return runs_.values([&](const RunProfile& run) {
                double sum = 0;
                for (NameId name = 0; name < comparison_.names.size(); name++)
                    sum += static_cast<double>(value_of_name(run.of_name(name)));
                return sum;
            });
        };
        const RunValues whole = sums([](const NameProfile& name) { return name.work.sum(); });
        comparison_.whole_ns = whole.medians();
        comparison_.whole_noise_ns = whole.noise(kWholeFalseAlarms);
        const RunValues variances = runs_.values([](const RunProfile& run) { return run.whole_variance(); });
        comparison_.whole_error_ns = critical_z(2 * kWholeFalseAlarms) * variances.deviation_of_change();
        comparison_.idle_ns = sums([](const NameProfile& name) { return name.sums.self.idle_ns; }).medians();
        comparison_.waiting_ns =
            sums([](const NameProfile& name) { return name.sums.self.waiting_ns; }).medians();
        least_ns_ = std::max(comparison_.whole_ns.old_value * kLeastShareOfWhole, kLeastNs);
        load_ = runs_.values([](const RunProfile& run) { return run.load(); }).medians().larger();
        for (const RunProfile& run : runs_.all()) {
            sample_period_ns_ = std::max(sample_period_ns_, run.sample_period_ns());
            has_samples_ &= run.has_samples();
            comparison_.mixes_samples |= run.has_samples() != runs_.all().front().has_samples();
        }
    }

    void compare_names() {
        // The more names could be findings, the more chances noise has.
        double candidates = 0;
        std::vector<double> factors;
        for (NameId name = 0; name < comparison_.names.size(); name++) {
            candidates += work_of(name).medians().larger() >= least_ns_;
            if (!has_samples_ && is_estimated(name)) moved_ns_ += std::abs(work_of(name).medians().change());
            const OldAndNew running = running_of(name);
            if (running.smaller() >=
                std::max(least_ns_, kSamplesForFactor * (is_estimated(name) ? sample_period_ns_ : kLeastNs)))
                factors.push_back(running.new_value / running.old_value);
        }
        if (factors.size() >= kFunctionsForFactor)
            comparison_.common_factor = typical_factor(std::move(factors));
        false_alarms_ = kNameFalseAlarms / std::max(candidates, 1.0);
        critical_z_ = critical_z(false_alarms_);
        widening_ = find_widening();

        for (NameId name = 0; name < comparison_.names.size(); name++) {
            NameChange change = change_of(name);
            if (change.calls.larger() + change.self_ns.larger() + change.work_ns.larger() > 0)
                comparison_.changes.push_back(std::move(change));
        }
        std::ranges::sort(comparison_.changes, {}, [](const NameChange& change) {
            return std::tuple(!change.is_finding, -std::abs(change.work_ns.change()), change.name);
        });
    }

    void compare_paths() {
        std::map<const RunProfile*, std::vector<double>> work_ns;
        for (const RunProfile& run : runs_.all()) {
            const CallTree& tree = run.tree();
            std::vector<double>& of_run = work_ns[&run];
            std::vector<NodeId> shared(tree.size(), CallTree::kRoot);
            for (NodeId id = 1; id < tree.size(); id++) {
                shared[id] = comparison_.paths.child(shared[tree[id].parent], tree[id].name);
                of_run.resize(comparison_.paths.size());
                of_run[shared[id]] = run.work_of_path(id).sum();
            }
        }
        for (auto& [run, of_run] : work_ns) of_run.resize(comparison_.paths.size());
        for (NodeId id = 0; id < comparison_.paths.size(); id++) {
            const RunValues values = runs_.values([&](const RunProfile& run) { return work_ns[&run][id]; });
            comparison_.path_work_ns.push_back(values.medians());
        }
    }

private:
    RunValues work_of(NameId name) const {
        return runs_.values(name, [](const NameProfile& each) { return each.work.sum(); });
    }
    OldAndNew running_of(NameId name) const {
        return runs_.values(name, [](const NameProfile& each) { return each.work.running_ns; }).medians();
    }

    bool is_unattributed(NameId name) const {
        return std::ranges::any_of(runs_.all(), [&](const RunProfile& run) {
            return run.shared_ids()[run.trace().unattributed] == name;
        });
    }
    bool is_estimated(NameId name) const {
        return std::ranges::any_of(runs_.all(),
                                   [&](const RunProfile& run) { return run.of_name(name).is_estimated; });
    }

    // That no sample found a function in one run does not mean that it took no time there.
    double error_of_profiles(const NameChange& change) const {
        const double least = change.is_estimated ? sample_period_ns_ * sample_period_ns_ : 0;
        const RunValues variances =
            runs_.values(change.name, [&](const NameProfile& each) { return each.work_variance + least; });
        return critical_z_ * variances.deviation_of_change() + moved_ns_;
    }

    // What the machine alone may do to one run a side.
    double allowance(const NameChange& change) const {
        const OldAndNew running = running_of(change.name);
        const double factor =
            std::clamp(comparison_.common_factor, 1 / kMostMachineFactor, kMostMachineFactor);
        const double drift = change.work_ns.change() > 0 ? factor - 1 : 1 / factor - 1;
        double allowed_ns =
            running.smaller() * ((1 + std::max(drift, 0.0)) * (1 + kUnevenShare * (1 + load_)) - 1);
        const OldAndNew doubtful =
            runs_.values(change.name, [](const NameProfile& each) { return each.doubtful_ns; }).medians();
        allowed_ns += change.work_ns.change() > 0 ? doubtful.new_value : doubtful.old_value;

        const OldAndNew blocked =
            runs_.values(change.name, [](const NameProfile& each) { return each.work.blocked_ns; }).medians();
        allowed_ns += blocked.smaller() * kUnevenShareOfWait;
        const double late_ns = load_ * kLateWakeUpNs * std::max(change.calls.smaller(), 1.0);
        // The thread that is waited for may in turn be waiting for a CPU.
        const bool is_sleep = comparison_.names[change.name].name.activity == trace::Activity::kSleep;
        allowed_ns += std::min(blocked.larger(), late_ns + (is_sleep ? 0 : comparison_.waiting_ns.larger()));
        return std::max(
            {allowed_ns, kUnevenNs,
             comparison_.whole_ns.smaller() * (kUnevenShareOfWhole + load_ * kLoadsShareOfWhole)});
    }

    double find_widening() const {
        std::vector<double> shares;
        for (NameId name = 0; name < comparison_.names.size(); name++) {
            const NameChange change = figures_of(name);
            if (change.work_ns.larger() >= least_ns_)
                shares.push_back(std::abs(change.work_ns.change()) /
                                 std::hypot(error_of_profiles(change), allowance(change)));
        }
        if (shares.size() < kNamesForScatter) return 1;
        std::ranges::sort(shares);
        return std::clamp(kNoisePerQuartile * shares[(shares.size() - 1) * 3 / 4], 1.0, kMostWidening);
    }

    NameChange figures_of(NameId name) const {
        return {
            .name = name,
            .calls = runs_.values(name, [](const NameProfile& each) { return each.sums.calls; }).medians(),
            .self_ns =
                runs_.values(name, [](const NameProfile& each) { return each.sums.self_ns; }).medians(),
            .work_ns = work_of(name).medians(),
            .has_calls = runs_.holds_in_all(name, &NameProfile::has_calls),
            .is_estimated = is_estimated(name)};
    }

    NameChange change_of(NameId name) const {
        const RunValues work = work_of(name);
        NameChange change = figures_of(name);
        // One disturbed run inflates the measured noise, but what any two runs would show still counts.
        const double error_ns = error_of_profiles(change);
        const double bound_ns = work.inner_spread() + widening_ * std::hypot(error_ns, allowance(change));
        change.noise_ns = std::clamp(work.noise(false_alarms_).value_or(bound_ns), error_ns, bound_ns);
        // A run without samples knows nothing of the time of an untimed call. With them, how much is left
        // unattributed tells of the recording, and not of the program.
        const bool is_known = has_samples_ ? !is_unattributed(name) : !change.is_estimated;
        change.is_finding = is_known && std::abs(change.work_ns.change()) >
                                            std::max({change.noise_ns, least_ns_,
                                                      change.work_ns.smaller() * kLeastShareOfName});
        return change;
    }

    const ComparedRuns& runs_;
    Comparison& comparison_;
    double least_ns_ = 0;
    double load_ = 0;
    bool has_samples_ = true;  // in all runs
    // Without samples, the time of a call that was not timed passes to some caller.
    double moved_ns_ = 0;
    double sample_period_ns_ = 0;
    double false_alarms_ = 0;  // for each name
    double critical_z_ = 0;
    double widening_ = 1;
};

void add_callers(Comparison& comparison) {
    std::map<NameId, std::map<NameId, double>> by_name;
    for (const NameChange& change : comparison.changes)
        if (change.is_finding) by_name[change.name];
    for (NodeId id = 1; id < comparison.paths.size(); id++) {
        const NodeId parent = comparison.paths[id].parent;
        if (const auto found = by_name.find(comparison.paths[id].name);
            found != by_name.end() && parent != CallTree::kRoot)
            found->second[comparison.paths[parent].name] += comparison.path_work_ns[id].change();
    }
    for (NameChange& change : comparison.changes) {
        if (!change.is_finding) continue;
        for (const auto& [caller, change_ns] : by_name[change.name])
            if (change_ns / change.work_ns.change() >= kLeastShareOfName)
                change.callers.push_back({caller, change_ns});
        std::ranges::stable_sort(change.callers, std::greater(),
                                 [](const CallersShare& share) { return std::abs(share.change_ns); });
        change.callers.resize(std::min(change.callers.size(), kMostCallers));
    }
}

}  // namespace

// The added calls are charged at the mean of the two costs, so that swapping the sides only changes signs.
double NameChange::by_calls_ns() const {
    if (!has_calls || calls.change() == 0) return 0;
    if (calls.old_value == 0 || calls.new_value == 0) return work_ns.change();
    return calls.change() *
           std::midpoint(work_ns.old_value / calls.old_value, work_ns.new_value / calls.new_value);
}

Comparison compare(const ComparedRuns& runs) {
    Comparison comparison{.names = runs.names().shared};
    Comparer comparer(runs, comparison);
    comparer.compare_whole();
    comparer.compare_names();
    comparer.compare_paths();
    add_callers(comparison);
    return comparison;
}

}  // namespace luge::analysis
