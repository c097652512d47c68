#include "analysis/profile/perf_events.h"

#include <algorithm>

namespace luge::analysis {
namespace {

using Basis = trace::EventCount::Basis;
using Groups = std::vector<const SampleGroup*>;

bool is_programs(const SampleGroup& group) { return group.example->owner == trace::CodeOwner::kProgram; }

class EventAttribution {
public:
    EventAttribution(const trace::Trace& trace, const Samples& samples, Placement& placement, CallTree& tree)
        : trace_(trace), samples_(samples), placement_(placement), tree_(tree) {}

    void attribute(std::span<const SampleGroup> groups, std::span<const SampleGroup> time_groups) {
        std::set<NameId> reported_singly;
        for (const SampleGroup& group : groups) {
            if (group.example->events.basis != Basis::kCallers) continue;
            reported_singly.insert(group.example->events.event);
            if (is_programs(group)) stacks_[key_of(group, group.example->events.event)].push_back(&group);
        }
        for (const SampleGroup& group : time_groups)
            if (is_programs(group)) stacks_[key_of(group, kTime)].push_back(&group);

        for (const SampleGroup& group : groups) {
            const trace::EventCount& events = group.example->events;
            if (events.basis == Basis::kCallers) continue;
            if (!is_programs(group))
                sum_at(placement_.of_path(group.node), events.event).luges += group.weight;
            else if (reported_singly.contains(events.event))
                divide(group, stacks_like(group));
            else
                divide(group, {&group});
        }
        add_up_totals();
    }

private:
    static constexpr NameId kTime = UINT32_MAX;
    using Key = std::tuple<NodeId, NameId, NameId>;  // the timed path, the innermost frame and the event

    // Of a part whose sum with the other parts is known, so that it passes to no timed caller.
    struct Doubt {
        Spot spot;
        NameId event;
        double variance;
    };

    Key key_of(const SampleGroup& group, NameId event) const {
        return {group.node, samples_.innermost(*group.example), event};
    }
    EventSum& sum_at(NodeId node, NameId event) { return tree_[node].sums.events.edit().edit(event); }

    // Samples of time are the next best, since an event takes time.
    Groups stacks_like(const SampleGroup& group) const {
        for (NameId event : {group.example->events.event, kTime})
            if (const auto found = stacks_.find(key_of(group, event)); found != stacks_.end())
                return found->second;
        return {&group};
    }

    void divide(const SampleGroup& group, const Groups& stacks) {
        const trace::EventCount& events = group.example->events;
        SampleGroup all;
        std::map<NodeId, std::pair<Spot, SampleGroup>> by_node;
        for (const SampleGroup* stack : stacks) {
            all.add(*stack);
            const Spot spot = placement_.of_sample(*stack);
            by_node.try_emplace(spot.node, spot, SampleGroup{}).first->second.second.add(*stack);
        }
        // The more of the events have a stack of their own, the less is left to chance.
        const double seen = all.example->events.count > 0 ? static_cast<double>(all.count) / group.weight : 0;
        const double scale = group.weight / all.weight;
        const double variance = events.basis == Basis::kExact ? 0 : group.squared_weight;
        for (auto& [node, entry] : by_node) {
            auto& [spot, here] = entry;
            const double part = here.weight / all.weight;
            sum_at(node, events.event).self.add({group.weight * part, variance * part});
            if (by_node.size() == 1 || seen >= 1) continue;
            const double squared = here.squared_weight * (1 - part) * (1 - part) +
                                   std::max(all.squared_weight - here.squared_weight, 0.0) * part * part;
            doubts_.push_back({std::move(spot), events.event, squared * scale * scale * (1 - seen)});
        }
    }

    void add_up_totals() {
        for (NodeId id = tree_.size(); id-- > 0;) {
            CallSums& sums = tree_[id].sums;
            if (!sums.events) continue;
            const bool is_luges = id != CallTree::kRoot &&
                                  trace_.names[tree_[id].name & ~kNameFlags].kind == trace::Kind::kLuge;
            for (const EventSum& sum : sums.events->all()) {
                sum_at(id, sum.event).total.add(sum.self);
                if (is_luges) sum_at(tree_[id].parent, sum.event).luges += sum.total.count + sum.luges;
            }
            if (id != CallTree::kRoot && !is_luges)
                tree_[tree_[id].parent].sums.events.edit().add_total(*sums.events);
        }
        for (const auto& [spot, event, variance] : doubts_) {
            sum_at(spot.node, event).self.variance += variance;
            for (NodeId node : spot.untimed) sum_at(node, event).total.variance += variance;
        }
    }

    const trace::Trace& trace_;
    const Samples& samples_;
    Placement& placement_;
    CallTree& tree_;
    std::map<Key, Groups> stacks_;
    std::vector<Doubt> doubts_;
};

}  // namespace

std::vector<SampleGroup> group_events(const TimedPaths& paths) {
    std::map<std::tuple<NodeId, NodeId, trace::CodeOwner, NameId, Basis>, SampleGroup> groups;
    auto add = [&](const SampleGroup& group) {
        const Sample& sample = *group.example;
        groups[{group.node, sample.stack, sample.owner, sample.events.event, sample.events.basis}].add(group);
    };
    for (const auto& [node, sample] : paths.samples)
        if (const auto count = static_cast<double>(sample->events.count); count > 0)
            add({node, sample, 1, count, count * count});
    std::ranges::for_each(paths.summed_events, add);
    std::vector<SampleGroup> sorted;
    sorted.reserve(groups.size());
    for (const auto& [key, group] : groups) sorted.push_back(group);
    return sorted;
}

void attribute_events(const trace::Trace& trace, const TimedPaths& paths, const Samples& samples,
                      std::span<const SampleGroup> time_groups, Placement& placement, CallTree& tree) {
    if (const std::vector<SampleGroup> groups = group_events(paths); !groups.empty())
        EventAttribution(trace, samples, placement, tree).attribute(groups, time_groups);
}

}  // namespace luge::analysis
