#include "analysis/profile/probe_skew.h"

#include <algorithm>
#include <cmath>

namespace luge::analysis {
namespace {

// How far a function's probes may be off, on average. A miss in all caches takes four times as long.
constexpr double kSkewNs = 25;
// Calls of this mean duration are too long for that to matter.
constexpr uint64_t kLongCallNs = 20'000;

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
double timed_ns(const TimedPaths& paths, NodeId id, uint64_t self_ns) {
    const auto extra = paths.extras.find(id);
    if (extra == paths.extras.end()) return static_cast<double>(self_ns);
    return static_cast<double>(self_ns -
                               std::min(self_ns, extra->second.blocked_ns + extra->second.waiting_ns));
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

    std::vector<Evidence> names(trust.size());
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        if (!is_sampled(id)) continue;
        names[paths.name(id)].timed_ns += timed_ns(paths, id, self_ns[id]);
        names[paths.name(id)].probes += probes[id];
    }
    for (const SampleGroup& group : groups) {
        if (!is_sampled(group.node)) continue;
        if (trace::is_on_cpu(group.example->state) || !paths.traits_of_top(tops[group.node]).has_switches)
            names[paths.name(group.node)].sampled_ns += group.weight + group.cost;
    }
    for (NameId name = 0; name < names.size(); name++) {
        const Evidence& known = names[name];
        const double skew_variance = std::pow(kSkewNs * known.probes, 2);
        const double sampling_variance = period_ns * std::max({known.timed_ns, known.sampled_ns, period_ns});
        trust[name] = known.timed_ns > 0 ? skew_variance / (skew_variance + sampling_variance) : 0;
    }

    auto movable_of = [&](NodeId id) {
        const Evidence& known = names[paths.name(id)];
        const double time_ns = trust[paths.name(id)] * timed_ns(paths, id, self_ns[id]);
        return Movable{time_ns, time_ns > 0 ? time_ns * known.sampled_ns / known.timed_ns : 0};
    };
    std::vector<uint32_t> long_callers(paths.tree.size());  // by node: a place in `sums`
    std::vector<Movable> sums;
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        const TimedNode& node = paths.tree[id];
        const bool is_long = paths.is_top(id) || node.total_ns >= node.calls * kLongCallNs;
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
