// A path with many samples has shares of its own. The other paths of a name pool their samples, since most
// have none: were their time all their own, a caller of many tiny functions would get those functions' time.
// For the same reason, callers of counted functions pool across names if they have little time each. Each
// path keeps its time in that; only UnsampledTime joins the smallest parts.
#include "analysis/profile/attribution.h"

#include <algorithm>

#include "analysis/profile/call_tree_sink.h"
#include "analysis/profile/probe_skew.h"
#include "analysis/profile/shrinkage.h"
#include "analysis/profile/unsampled_time.h"
#include "analysis/profile/wait_kinds.h"

namespace luge::analysis {
namespace {

constexpr uint64_t kSamplesForOwnShares = 8;
constexpr double kPeriodsForOwnPool = 4;

bool has_probes(const trace::Name& name) {
    return name.role == trace::Role::kCall && name.kind != trace::Kind::kLuge &&
           name.kind != trace::Kind::kSched && name.kind != trace::Kind::kGpu &&
           name.kind != trace::Kind::kSample;
}

// Whether calls of this name usually block. This decides where neither context switches nor samples tell.
bool blocks_as_a_rule(const trace::Name& name) {
    const bool polls = name.activity == trace::Activity::kInputOutput && known_call(name).polls;
    return polls || name.activity == trace::Activity::kSleep || name.activity == trace::Activity::kJoin ||
           trace::awaits_thread(name.activity);
}

// What is known of each timed node before any sample is looked at.
struct NodeFacts {
    NodeFacts(const trace::Trace& trace, const TimedPaths& paths, const std::vector<bool>& is_counted)
        : tops(paths.tree.size()),
          self_ns(paths.tree.size()),
          probes(paths.tree.size()),
          was_off_cpu(paths.tree.size()),
          hides_callees(trace.names.size()) {
        for (const auto& [id, extra] : paths.extras)
            was_off_cpu[id] = extra.blocked_ns + extra.waiting_ns > 0;
        for (NodeId id = 1; id < paths.tree.size(); id++) {
            const TimedNode& node = paths.tree[id];
            tops[id] = paths.is_top(id) ? id : tops[node.parent];
            if (paths.is_top(id)) continue;
            self_ns[id] = node.total_ns;
            self_ns[node.parent] -= std::min(node.total_ns, self_ns[node.parent]);
            if (!paths.traits_of_top(tops[id]).is_thread) continue;
            probes[id] = has_probes(trace.names[paths.name(id)]) ? static_cast<float>(node.calls) : 0;
            probes[paths.timed_parent(id)] += probes[id];
            if (is_counted[paths.name(id)] && !paths.is_top(node.parent))
                hides_callees[paths.name(node.parent)] = true;
        }
    }

    std::vector<NodeId> tops;
    std::vector<uint64_t> self_ns;
    std::vector<float> probes;  // the entry and exit probes that border a node's self time
    std::vector<bool> was_off_cpu;
    std::vector<bool> hides_callees;  // by name: it calls counted functions
};

Member member_of(NodeId id, NodeId placed, const TimedPaths& paths, const NodeFacts& facts, double probe_ns,
                 std::span<const SampleGroup> groups) {
    Member member{placed,
                  std::ranges::equal_range(groups, id, {}, &SampleGroup::node),
                  static_cast<double>(facts.self_ns[id]),
                  .0,
                  .0,
                  facts.probes[id] * probe_ns};
    if (facts.was_off_cpu[id]) {
        const TimedPaths::Extra& extra = paths.extras.at(id);
        member.blocked_ns = std::min(static_cast<double>(extra.blocked_ns), member.running_ns);
        member.running_ns -= member.blocked_ns;
        member.waiting_ns = std::min(static_cast<double>(extra.waiting_ns), member.running_ns);
        member.running_ns -= member.waiting_ns;
    }
    return member;
}

// Without a sample of its own code, a node has its time wherever it has its calls.
std::vector<Member> split_by_places(const Member& whole, std::span<const Place> places) {
    if (std::ranges::any_of(whole.groups, [](const SampleGroup& group) {
            return group.example->owner == trace::CodeOwner::kProgram;
        }))
        return {whole};
    std::vector<Member> parts;
    parts.reserve(places.size());
    for (const Place& place : places)
        parts.push_back({place.node, parts.empty() ? whole.groups : std::span<const SampleGroup>(),
                         whole.running_ns * place.share, whole.blocked_ns * place.share,
                         whole.waiting_ns * place.share, whole.probes_ns * place.share});
    return parts;
}

// Timed nodes that share their samples.
struct Pooled {
    std::vector<NodeId> nodes;
    std::vector<Member> members;
    double running_ns = 0;

    void add(NodeId id, const Member& member) {
        nodes.push_back(id);
        members.push_back(member);
        running_ns += member.running_ns;
    }
    void divide(PoolTraits traits, TimeSink& sink, UnsampledTime& unsampled) {
        divide_time(members, traits, sink);
        for (size_t index = 0; index < nodes.size(); index++) unsampled.add(nodes[index], members[index]);
    }
};

void add_up_totals(CallTree& tree, const trace::Trace& trace) {
    for (NodeId id = tree.size(); id-- > 1;) {
        CallSums& sums = tree[id].sums;
        sums.total_ns += sums.self_ns;
        sums.total.add(sums.self);
        CallSums& caller = tree[tree[id].parent].sums;
        const trace::Kind kind = trace.names[tree[id].name & ~kNameFlags].kind;
        if (kind == trace::Kind::kLuge) {
            caller.luge_ns += sums.total_ns + sums.luge_ns;
        } else if (kind != trace::Kind::kSched) {  // that time lies within calls, which have it already
            const uint64_t samples = caller.samples;
            caller.add_total(sums);
            caller.samples = samples;
        }
    }
}

void add_sampling_errors(CallTree& tree, std::span<const double> trust, double period_ns) {
    for (NodeId id = 1; id < tree.size(); id++) {
        CallSums& sums = tree[id].sums;
        const double variance =
            trust[tree[id].name & ~kNameFlags] * period_ns * static_cast<double>(sums.self_ns);
        sums.self_variance += static_cast<float>(variance);
        sums.total_variance += static_cast<float>(variance);
    }
}

}  // namespace

double probe_time_inside(const trace::Trace& trace, NameId name) {
    return has_probes(trace.names[name]) ? trace.timed_call_cost_ns() / 2 : 0;
}

std::vector<bool> attribute_time(const trace::Trace& trace, const TimedPaths& paths,
                                 std::span<const SampleGroup> groups, const std::vector<bool>& is_counted,
                                 Placement& placement, CallTree& tree) {
    NodeFacts facts(trace, paths, is_counted);
    const std::vector<double> trust =
        correct_probe_skew(paths, groups, facts.tops, facts.probes, facts.self_ns);
    const double period_ns = mean_period(groups);
    CallTreeSink sink(trace, placement, tree);
    struct Paths {
        NodeId parent = 0;  // the top node of the paths; see TimedPaths::tree
        NameId name = 0;
        std::vector<NodeId> nodes;
    };
    PathTree<Paths> by_top_and_name;
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        if (paths.is_top(id)) {
            sink.set_traits(paths.traits_of_top(id));
            credit_outside_calls(std::ranges::equal_range(groups, id, {}, &SampleGroup::node),
                                 CallTree::kRoot, sink);
        } else if (placement.of_path(id) != CallTree::kRoot && !paths.is_counted_caller(id)) {
            const NameId name = paths.tree[id].name & ~kLinkFlags;
            by_top_and_name[by_top_and_name.child(facts.tops[id], name)].nodes.push_back(id);
        }
    }

    const double least_for_own_pool_ns = kPeriodsForOwnPool * period_ns;
    std::map<NodeId, Pooled> light_callers;  // by top
    UnsampledTime unsampled(paths, placement, tree, sink);
    for (NodeId index = 1; index < by_top_and_name.size(); index++) {
        const auto& [top, marked_name, nodes] = by_top_and_name[index];
        const TrackTraits traits = paths.traits_of_top(top);
        const trace::Name& name = trace.names[marked_name & ~kNameFlags];
        const PoolTraits pool{traits.has_switches, traits.has_states, facts.hides_callees[name.id],
                              blocks_as_a_rule(name)};
        sink.set_traits(traits);
        Pooled pooled;
        for (NodeId id : nodes) {
            Member member =
                member_of(id, placement.of_path(id), paths, facts, trace.timed_call_cost_ns() / 2, groups);
            uint64_t samples = 0;
            for (const SampleGroup& group : member.groups) samples += group.count;
            if (samples >= kSamplesForOwnShares)
                divide_time({&member, 1}, pool, sink);
            else if (placement.places_of(id).size() == 1)
                pooled.add(id, member);
            else
                for (const Member& part : split_by_places(member, placement.places_of(id)))
                    pooled.add(id, part);
        }
        if (pool.hides_callees && traits.has_states && pooled.running_ns < least_for_own_pool_ns) {
            for (size_t each = 0; each < pooled.nodes.size(); each++)
                light_callers[top].add(pooled.nodes[each], pooled.members[each]);
        } else {
            pooled.divide(pool, sink, unsampled);
        }
    }
    for (auto& [top, pooled] : light_callers) {
        const TrackTraits traits = paths.traits_of_top(top);
        sink.set_traits(traits);
        pooled.divide({traits.has_switches, traits.has_states}, sink, unsampled);
    }
    unsampled.credit(groups, is_counted);

    shrink_counted_times(tree, trace.names.size(), period_ns);
    add_up_totals(tree, trace);
    sink.add_errors_of_untimed_totals();
    add_sampling_errors(tree, trust, period_ns);
    std::vector<bool> is_corrected(trust.size());
    for (NameId name = 0; name < trust.size(); name++) is_corrected[name] = trust[name] > 0;
    return is_corrected;
}

}  // namespace luge::analysis
