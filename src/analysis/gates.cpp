#include "analysis/gates.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/name_search.h"
#include "support/error.h"

namespace luge::analysis {
namespace {

// How often noise may fail a gate, whatever the number of its names.
constexpr double kFalseAlarms = 0.02;
// An interrupt or a page fault may add this much to any function.
constexpr double kLeastNs = 100'000;
constexpr double kPercentile = 99;
constexpr double kHistogramError = 1.0 / 32;

std::vector<NameId> names_of(const ComparedRuns& runs, const std::string& glob) {
    std::set<NameId> matched;
    for (const RunProfile& run : runs.all()) {
        const std::vector<uint8_t> matches = match_names(run.trace(), {&glob, 1});
        for (NameId name = 0; name < matches.size(); name++) {
            const trace::Kind kind = run.trace().names[name].kind;
            if (matches[name] && kind != trace::Kind::kLuge && kind != trace::Kind::kSched)
                matched.insert(run.shared_ids()[name]);
        }
    }
    if (matched.empty()) throw Error("{}", explain_no_match(runs.all().back().trace(), "the gate's", glob));
    std::erase_if(matched, [&](NameId name) {
        return std::ranges::all_of(runs.all(), [&](const RunProfile& run) {
            return run.of_name(name).sums.calls == 0 && run.of_name(name).sums.total_ns == 0;
        });
    });
    if (matched.empty())
        throw Error("the gate's '{}' matches only names that the filter leaves out; loosen the filter", glob);
    return {matched.begin(), matched.end()};
}

void require_exact_calls(const ComparedRuns& runs, NameId name) {
    const std::string& text = runs.names().shared[name].name.text;
    for (const RunProfile& run : runs.all()) {
        const std::string path = run.trace().path.string();
        if (!run.trace().complete() || run.trace().lost_events() > 0 || run.trace().is_overwritten())
            throw Error("{} lacks events, so its counts are lower bounds; `luge info` tells why", path);
        if (!run.of_name(name).has_calls) {
            throw Error(
                "not all calls of {} were counted in {}; record it with probes and without --overhead, or "
                "gate on cpu",
                text, path);
        }
        if (!run.of_name(name).has_exact_calls) {
            throw Error(
                "the calls of {} in {} are an estimate under this filter; leave out --from, --to, --under "
                "and --min-duration, or record with --all",
                text, path);
        }
    }
}

// Only those names that have the measure.
std::vector<NameId> judged_names(const ComparedRuns& runs, const Gate& gate) {
    std::vector<NameId> names = names_of(runs, gate.glob);
    auto in_any_run = [&](NameId name, auto holds) {
        return std::ranges::any_of(runs.all(),
                                   [&](const RunProfile& run) { return holds(run.of_name(name), run); });
    };
    std::string_view lack;
    if (gate.measure == Measure::kCalls) {
        std::erase_if(
            names, [&](NameId name) { return runs.names().shared[name].name.kind == trace::Kind::kSample; });
        for (NameId name : names) require_exact_calls(runs, name);
        lack = "that only samples know, which have no calls; gate on cpu";
    } else if (gate.measure == Measure::kP99) {
        std::erase_if(names, [&](NameId name) {
            return in_any_run(
                name, [](const NameProfile& each, const RunProfile&) { return each.timed == nullptr; });
        });
        lack = "that lack timed calls in some run, and so a p99; gate on cpu";
    } else {
        std::erase_if(names, [&](NameId name) {
            return in_any_run(name, [](const NameProfile& each, const RunProfile& run) {
                return each.is_estimated && !run.has_samples();
            });
        });
        lack =
            "whose time is unknown, since a run has neither timed all their calls nor samples; record it "
            "again";
    }
    if (names.empty()) throw Error("the gate's '{}' matches only names {}", gate.glob, lack);
    return names;
}

double value_of(const NameProfile& name, Measure measure) {
    const CallSums& sums = name.sums;
    if (measure == Measure::kCalls) return static_cast<double>(sums.calls);
    if (measure == Measure::kP99) return static_cast<double>(name.timed->percentile_ns(kPercentile));
    const uint64_t others_ns =
        sums.total.waiting_ns + (measure == Measure::kCpu ? sums.total.blocked_ns : sums.total.idle_ns);
    return static_cast<double>(sums.total_ns - std::min(others_ns, sums.total_ns));
}

// The rank of a percentile among the timed calls has a binomial error. This is how far the value moves if the
// rank does, by that many deviations.
double shift_of_percentile(const NameStatistics& row, double deviations) {
    const double percent =
        deviations * std::sqrt(kPercentile * (100 - kPercentile) / static_cast<double>(row.timed_calls));
    const auto value = static_cast<double>(row.percentile_ns(kPercentile));
    const auto shifted =
        static_cast<double>(row.percentile_ns(std::clamp(kPercentile + percent, 0.0, 100.0)));
    return std::abs(shifted - value) + value * kHistogramError / 2 + row.probe_ns;
}

// By how much the profiles themselves may be wrong about the change.
double error_of_profiles(const ComparedRuns& runs, NameId name, Measure measure, double critical) {
    if (measure == Measure::kCalls) return 0;
    if (measure == Measure::kP99) {
        // A change has to be sure only in the direction in which it fails. The old side's tail is left as it
        // is, or else its one slowest call would excuse anything.
        const RunValues shifts = runs.values(
            name, [&](const NameProfile& each) { return shift_of_percentile(*each.timed, -critical); });
        return median(shifts.new_values) / std::sqrt(static_cast<double>(shifts.new_values.size()));
    }
    double period_ns = 0;
    for (const RunProfile& run : runs.all())
        if (run.of_name(name).is_estimated) period_ns = std::max(period_ns, run.sample_period_ns());
    const RunValues variances = runs.values([&](const RunProfile& run) {
        const CallSums& sums = run.of_name(name).sums;
        return sums.total_variance + run.split_variance(sums.total) + period_ns * period_ns;
    });
    return std::max(critical * variances.deviation_of_change(), kLeastNs);
}

}  // namespace

GateResult check_gate(const ComparedRuns& runs, const Gate& gate) {
    const std::vector<NameId> names = judged_names(runs, gate);
    const double false_alarms = kFalseAlarms / static_cast<double>(names.size());
    const double critical = critical_z(2 * false_alarms);
    GateResult result{.names = names.size()};
    for (NameId name : names) {
        const RunValues values =
            runs.values(name, [&](const NameProfile& each) { return value_of(each, gate.measure); });
        const OldAndNew medians = values.medians();
        const double allowed = medians.old_value * gate.percent / 100;
        if (medians.change() <= allowed) continue;
        // One disturbed run inflates the measured noise. It is no excuse if even the closest runs fail.
        const double error = error_of_profiles(runs, name, gate.measure, critical);
        const double noise = std::clamp(values.noise(false_alarms).value_or(0), error,
                                        values.inner_spread() + allowed + error);
        result.excesses.push_back({name, medians, noise});
    }
    std::ranges::sort(result.excesses, {}, [](const Excess& excess) {
        return std::tuple(!excess.fails(), -excess.values.change(), excess.name);
    });
    return result;
}

}  // namespace luge::analysis
