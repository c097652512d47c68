#include "analysis/why/stretch_profile.h"

#include <algorithm>
#include <cmath>

namespace luge::analysis {
namespace {

// One sample says where the thread was, but not for how long.
constexpr int64_t kLeastSamples = 2;

Nanos scaled(Nanos time, double factor) { return std::llround(static_cast<double>(time) * factor); }

// Samples stand for all of a time if they cover half of it. A longer gap is not theirs to fill.
double stretching(Nanos weights, Nanos time) {
    return weights > 0 && 2 * weights >= time ? static_cast<double>(time) / static_cast<double>(weights) : 1;
}

}  // namespace

void Times::add(const Times& more, int64_t factor) {
    for (int64_t Times::*part :
         {&Times::work_ns, &Times::blocked_ns, &Times::preempted_ns, &Times::luge_ns, &Times::sampled_ns,
          &Times::kernel_ns, &Times::blocked_in_luge_ns, &Times::samples})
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
    for (const auto& [nodes, weights] : other.sampled_)
        add_samples(ours[nodes.first], ours[nodes.second], weights);
}

// The weights of samples follow the scheduler's sums, so what they leave of a call's time was not work.
void StretchProfile::take_out_time_off_cpu(Times& own, const Times& weights) {
    if (!unplaced_waiting_ns) return;
    const Nanos on_cpu = weights.work_ns + weights.luge_ns;
    const Nanos off_cpu = std::max<Nanos>(own.work_ns - on_cpu, 0);
    own.blocked_ns = std::min(weights.blocked_ns + weights.blocked_in_luge_ns, off_cpu);
    if (weights.samples > 0) own.preempted_ns = std::min(off_cpu - own.blocked_ns, *unplaced_waiting_ns);
    *unplaced_waiting_ns -= own.preempted_ns;
    own.work_ns -= own.blocked_ns + own.preempted_ns;
}

// The samples are those of one host.
void StretchProfile::split_own_time(Sampled::const_iterator first, Sampled::const_iterator last,
                                    std::vector<Times>& moved) {
    const NodeId host = first->first.first;
    Times& own = tree[host].own;
    Times sum;
    for (auto at = first; at != last; ++at) sum.add(at->second);
    take_out_time_off_cpu(own, sum);
    const bool has_enough = sum.samples >= kLeastSamples;
    if (has_enough) {
        // Samples also see those of Luge's costs that no calibration knows of, such as counting.
        const Nanos on_cpu = own.work_ns + own.luge_ns;
        own.luge_ns =
            std::max(own.luge_ns, scaled(sum.luge_ns, stretching(sum.work_ns + sum.luge_ns, on_cpu)));
        own.work_ns = on_cpu - own.luge_ns;
    }
    const double work_factor = has_enough ? stretching(sum.work_ns, own.work_ns) : 0;
    const double blocked_factor = stretching(sum.blocked_ns + sum.blocked_in_luge_ns, own.blocked_ns);
    const Nanos in_luge_ns = scaled(sum.blocked_in_luge_ns, blocked_factor);
    own.add({.blocked_ns = -in_luge_ns, .luge_ns = in_luge_ns});
    for (auto at = first; at != last; ++at) {
        const Times& weights = at->second;
        const Times part{.work_ns = scaled(weights.work_ns, work_factor),
                         .blocked_ns = scaled(weights.blocked_ns, blocked_factor),
                         .sampled_ns = scaled(weights.sampled_ns, work_factor),
                         .kernel_ns = scaled(weights.kernel_ns, work_factor),
                         .samples = weights.samples};
        moved[at->first.second].add(part);
        moved[host].add({.work_ns = part.work_ns, .blocked_ns = part.blocked_ns}, -1);
    }
}

void StretchProfile::finish(const trace::Trace& trace) {
    for (NodeId id = 0; id < tree.size(); id++) {
        Times& own = tree[id].own;
        // The cost of probes is an average, which a very short call may not reach.
        own.luge_ns = std::max<Nanos>(own.luge_ns + std::min<Nanos>(own.work_ns, 0), 0);
        own.work_ns = std::max<Nanos>(own.work_ns, 0);
    }
    std::vector<Times> moved(sampled_.empty() ? 0 : tree.size());
    for (auto first = sampled_.cbegin(); first != sampled_.cend();) {
        const auto last = sampled_.upper_bound({first->first.first, UINT32_MAX});
        split_own_time(first, last, moved);
        first = last;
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
