#include "analysis/why/stretch_profile.h"

#include <algorithm>
#include <cmath>

#include "analysis/profile/time_division.h"

namespace luge::analysis {
namespace {

// One sample says where the thread was, but not for how long.
constexpr int64_t kLeastSamples = 2;

constexpr Sample kSighting;

// What some samples stand for.
struct Coverage {
    explicit Coverage(std::span<const SampleGroup> groups) {
        for (const SampleGroup& group : groups) {
            const bool is_on_cpu = trace::is_on_cpu(group.example->state);
            (is_on_cpu ? running_ns : blocked_ns) += std::llround(group.weight + group.cost);
            samples += is_on_cpu ? static_cast<int64_t>(group.count) : 0;
        }
    }

    Nanos running_ns = 0;
    Nanos blocked_ns = 0;
    int64_t samples = 0;  // on the CPU
};

// Samples stand for all of a time if they cover half of it. Otherwise they stand only for their own weights.
Nanos covered(Nanos time_ns, Nanos weights_ns) { return 2 * weights_ns >= time_ns ? time_ns : weights_ns; }

// Takes the parts of one host's time.
class StretchSink final : public TimeSink {
public:
    StretchSink(NodeId host, bool has_sightings, std::span<Times> parts)
        : host_(host), has_sightings_(has_sightings), parts_(parts) {}

    Spot spot_of(const SampleGroup& group) override { return {group.node, group.node == host_}; }
    NodeId unattributed_under(NodeId node) override { return node; }
    void credit(NodeId node, trace::ThreadState state, double time_ns) override {
        const Nanos time = std::llround(time_ns);
        parts_[node].add(trace::is_on_cpu(state)
                             ? Times{.work_ns = time,
                                     .sampled_ns = has_sightings_ ? 0 : time,
                                     .kernel_ns = state == trace::ThreadState::kKernel ? time : 0}
                             : Times{.blocked_ns = time});
    }
    void credit_luge(NodeId node, double time_ns, double /*variance*/) override {
        parts_[node].luge_ns += std::llround(time_ns);
    }

private:
    const NodeId host_;
    const bool has_sightings_;
    const std::span<Times> parts_;
};

// Moves what the samples cover of a host's own time to `parts`, by node. A preemption stays with the host,
// since it is one event and has no shares.
void divide_own_time(NodeId host, Times& own, std::span<const SampleGroup> groups, bool has_states,
                     std::span<Times> parts) {
    const Coverage coverage(groups);
    const Nanos on_cpu_ns = own.work_ns + own.luge_ns;
    const Nanos running_ns = coverage.samples >= kLeastSamples ? covered(on_cpu_ns, coverage.running_ns) : 0;
    const Nanos probes_ns = std::llround(static_cast<double>(own.luge_ns) * static_cast<double>(running_ns) /
                                         static_cast<double>(std::max<Nanos>(on_cpu_ns, 1)));
    const Nanos blocked_ns = covered(own.blocked_ns, coverage.blocked_ns);
    own.add({.work_ns = running_ns - probes_ns, .blocked_ns = blocked_ns, .luge_ns = probes_ns}, -1);

    bool has_sightings = false;
    for (const SampleGroup& group : groups) {
        has_sightings |= group.example == &kSighting;
        if (trace::is_on_cpu(group.example->state))
            parts[group.node].samples += static_cast<int64_t>(group.count);
    }
    Member member{.node = host,
                  .groups = groups,
                  .running_ns = static_cast<double>(running_ns),
                  .blocked_ns = static_cast<double>(blocked_ns),
                  .probes_ns = static_cast<double>(probes_ns)};
    StretchSink sink(host, has_sightings, parts);
    divide_time({&member, 1}, {.is_split = true, .has_states = has_states}, sink);
}

}  // namespace

void Times::add(const Times& more, int64_t factor) {
    for (int64_t Times::*part : {&Times::work_ns, &Times::blocked_ns, &Times::preempted_ns, &Times::luge_ns,
                                 &Times::sampled_ns, &Times::kernel_ns, &Times::samples})
        this->*part += factor * more.*part;
}

void StretchProfile::merge(const StretchProfile& other) {
    std::vector<NodeId> ours(other.tree.size(), kRoot);
    for (NodeId id = 0; id < other.tree.size(); id++) {
        const Node& more = other.tree[id];
        if (id != kRoot) ours[id] = tree.child(ours[more.parent], more.name);
        Node& node = tree[ours[id]];
        node.is_exact |= more.is_exact;
        node.calls += more.calls;
        node.weighted_calls += more.weighted_calls;
        node.timed_ns += more.timed_ns;
        node.own.add(more.own);
        node.direct.add(more.direct);
        node.total.add(more.total);
        if (more.via.size() > node.via.size()) node.via = more.via;
        if (more.longest.length() > node.longest.length()) node.longest = more.longest;
    }
    for (auto [key, group] : other.sampled_) {
        group.node = ours[group.node];
        add_samples(ours[std::get<0>(key)], group);
    }
}

void StretchProfile::add_samples(NodeId host, const SampleGroup& at_leaf) {
    sampled_[{host, at_leaf.node, at_leaf.example->state, at_leaf.example->owner}].add(at_leaf);
}

void StretchProfile::add_sighting(NodeId host, NodeId leaf, Nanos time_ns) {
    constexpr uint64_t kLooks = 3;
    const auto weight = static_cast<double>(time_ns);
    if (time_ns > 0) add_samples(host, {leaf, &kSighting, kLooks, weight, weight * weight / kLooks});
}

// The weights of samples follow the scheduler's sums, so what they leave of a call's time was not work. A
// long call that they missed has waited as much as the thread did at about that time.
void StretchProfile::take_out_time_off_cpu(Times& own, std::span<const SampleGroup> groups) {
    if (!unplaced_waiting_ns) return;
    const Coverage coverage(groups);
    const Nanos off_cpu_ns = std::max<Nanos>(own.work_ns - coverage.running_ns, 0);
    own.blocked_ns = std::min(coverage.blocked_ns, off_cpu_ns);
    own.work_ns -= own.blocked_ns;
    if (coverage.samples > 0) own.preempted_ns = std::min(off_cpu_ns - own.blocked_ns, *unplaced_waiting_ns);
    if (own.work_ns >= kTimeSliceNs)
        own.preempted_ns =
            std::max<Nanos>(own.preempted_ns, std::llround(static_cast<double>(own.work_ns) * waiting_share));
    *unplaced_waiting_ns -= std::min(own.preempted_ns, *unplaced_waiting_ns);
    own.work_ns -= own.preempted_ns;
}

void StretchProfile::finish(const trace::Trace& trace, bool has_states) {
    std::vector<Times> moved(sampled_.empty() ? 0 : tree.size());
    auto next = sampled_.cbegin();
    for (NodeId id = 0; id < tree.size(); id++) {
        Times& own = tree[id].own;
        // The cost of probes is an average, which a very short call may not reach.
        own.luge_ns = std::max<Nanos>(own.luge_ns + std::min<Nanos>(own.work_ns, 0), 0);
        own.work_ns = std::max<Nanos>(own.work_ns, 0);

        std::vector<SampleGroup> groups;
        for (; next != sampled_.cend() && std::get<0>(next->first) == id; ++next)
            groups.push_back(next->second);
        take_out_time_off_cpu(own, groups);
        if (!groups.empty()) divide_own_time(id, own, groups, has_states, moved);
    }
    sampled_.clear();
    for (NodeId id = tree.size(); id-- > 0;) {
        Node& node = tree[id];
        if (!moved.empty()) node.own.add(moved[id]);
        if (id != kRoot && trace.names[node.name].kind == trace::Kind::kLuge)
            node.own = {.preempted_ns = node.own.preempted_ns,
                        .luge_ns = node.own.clock_ns() - node.own.preempted_ns};
        node.direct.add(node.own);
        node.total.add(node.own);
        if (id == kRoot) break;
        tree[node.parent].total.add(node.total);
        if (!node.is_exact) tree[node.parent].direct.add(node.direct);
    }
}

StretchProfile StretchProfile::without_shorter_than(Nanos least_ns) const {
    StretchProfile kept;
    std::vector<std::optional<NodeId>> ours(tree.size());
    kept.tree[kRoot] = tree[kRoot];
    kept.unplaced_waiting_ns = unplaced_waiting_ns;
    ours[kRoot] = kRoot;
    for (NodeId id = 1; id < tree.size(); id++) {
        const std::optional<NodeId> parent = ours[tree[id].parent];
        // Samples may miss a tiny function whose calls keep its caller busy: take each as a nanosecond.
        const Nanos time_ns =
            std::max(tree[id].total.clock_ns(), static_cast<Nanos>(tree[id].weighted_calls));
        if (!parent || time_ns < least_ns) continue;
        const NodeId added = kept.tree.child(*parent, tree[id].name);
        kept.tree[added] = tree[id];
        kept.tree[added].parent = *parent;
        ours[id] = added;
    }
    return kept;
}

std::vector<NameId> StretchProfile::callers_of(NodeId id) const {
    std::vector<NameId> callers;
    for (NodeId at = id; at != kRoot; at = tree[at].parent) {
        if (at != id) callers.push_back(tree[at].name);
        callers.insert(callers.end(), tree[at].via.rbegin(), tree[at].via.rend());
    }
    std::ranges::reverse(callers);
    return callers;
}

}  // namespace luge::analysis
