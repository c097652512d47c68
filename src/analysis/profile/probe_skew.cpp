#include "analysis/profile/probe_skew.h"

#include <algorithm>
#include <cmath>

namespace luge::analysis {
namespace {

// How far a function's probes are off on average: as a rule, and at most, which is a miss in all caches.
constexpr double kUsualSkewNs = 2;
constexpr double kMostSkewNs = 100;
// A larger skew than usual is assumed if the squared difference between sampled and timed time exceeds this
// many sampling variances.
constexpr double kVariancesOfChance = 2;
// Calls of this mean duration are too long for skew to matter.
constexpr uint64_t kLongCallNs = 20'000;
// Where samples would count for less, the measured time stands as it is.
constexpr double kLeastTrust = 0.05;

struct Evidence {
    double timed_ns = 0;
    double sampled_ns = 0;
    double probes = 0;
};

// The time that samples may move, among the short calls under one long one.
struct Movable {
    double timed_ns = 0;
    double sampled_ns = 0;
};

// Without context switches, time off the CPU is in both the timed and the sampled figure.
std::vector<uint64_t> running_times(const TimedPaths& paths, std::span<const uint64_t> self_ns) {
    std::vector<uint64_t> times(self_ns.begin(), self_ns.end());
    for (const auto& [id, extra] : paths.extras)
        times[id] -= std::min(times[id], extra.blocked_ns + extra.waiting_ns);
    return times;
}

}  // namespace

std::vector<double> correct_probe_skew(const TimedPaths& paths, std::span<const SampleGroup> groups,
                                       std::span<const NodeId> tops, std::span<const float> probes,
                                       std::span<uint64_t> self_ns) {
    std::vector<double> trust(paths.durations.size());
    const double period_ns = mean_period(groups);
    if (period_ns == 0) return trust;
    auto is_sampled = [&](NodeId id) {
        return !paths.is_top(id) && paths.traits_of_top(tops[id]).has_states;
    };

    const std::vector<uint64_t> running_ns = running_times(paths, self_ns);
    std::vector<Evidence> names(trust.size());
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        if (!is_sampled(id)) continue;
        names[paths.name(id)].timed_ns += static_cast<double>(running_ns[id]);
        names[paths.name(id)].probes += probes[id];
    }
    for (const SampleGroup& group : groups) {
        if (!is_sampled(group.node)) continue;
        if (trace::is_on_cpu(group.example->state) || !paths.traits_of_top(tops[group.node]).has_switches)
            names[paths.name(group.node)].sampled_ns += group.weight + group.cost;
    }
    Evidence all;
    for (const Evidence& known : names)
        all = {all.timed_ns + known.timed_ns, all.sampled_ns + known.sampled_ns};
    for (NameId name = 0; name < names.size() && all.sampled_ns > 0; name++) {
        const Evidence& known = names[name];
        const double sampled_ns = known.sampled_ns * all.timed_ns / all.sampled_ns;  // samples get lost
        const double sampling_variance = period_ns * std::max({known.timed_ns, sampled_ns, period_ns});
        const double skew_variance =
            std::clamp(std::pow(sampled_ns - known.timed_ns, 2) - kVariancesOfChance * sampling_variance,
                       std::pow(kUsualSkewNs * known.probes, 2), std::pow(kMostSkewNs * known.probes, 2));
        if (known.timed_ns > 0 && skew_variance >= kLeastTrust * sampling_variance)
            trust[name] = skew_variance / (skew_variance + sampling_variance);
    }

    auto movable_of = [&](NodeId id) {
        const Evidence& known = names[paths.name(id)];
        const double time_ns = trust[paths.name(id)] * static_cast<double>(running_ns[id]);
        return Movable{time_ns, time_ns > 0 ? time_ns * known.sampled_ns / known.timed_ns : 0};
    };
    std::vector<uint32_t> long_callers(paths.tree.size());  // by node: an index in `sums`
    std::vector<Movable> sums;
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        const TimedNode& node = paths.tree[id];
        const bool is_long = paths.is_top(id) ||
                             (node.total_ns >= node.calls * kLongCallNs && !paths.is_counted_caller(id)) ||
                             (node.name & kMatched) != 0;
        long_callers[id] = is_long ? sums.size() : long_callers[node.parent];
        if (is_long) sums.emplace_back();
        if (!is_sampled(id)) continue;
        const Movable own = movable_of(id);
        sums[long_callers[id]].timed_ns += own.timed_ns;
        sums[long_callers[id]].sampled_ns += own.sampled_ns;
    }
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        const Movable& sum = sums[long_callers[id]];
        if (!is_sampled(id) || sum.sampled_ns == 0) continue;
        const Movable own = movable_of(id);
        self_ns[id] += std::llround(own.sampled_ns * sum.timed_ns / sum.sampled_ns - own.timed_ns);
    }
    return trust;
}

}  // namespace luge::analysis
