#include "analysis/profile/participant_meter.h"

#include <algorithm>

#include "analysis/profile/attribution.h"
#include "analysis/profile/stored_sums.h"

namespace luge::analysis {
namespace {

using trace::CodeOwner;
using trace::ThreadState;

// What all participants together say of Luge's share counts as much as this many of one's own samples.
constexpr double kSamplesOfPrior = 8;

bool is_programs(const SampleGroup& group) {
    return group.example->owner == CodeOwner::kProgram && group.example->state != ThreadState::kWaiting;
}

double weight_where(std::span<const SampleGroup> groups, auto is_wanted) {
    double weight = 0;
    for (const SampleGroup& group : groups) weight += is_wanted(group) ? group.weight : 0;
    return weight;
}

double programs_share(std::span<const SampleGroup> groups, double prior, double period_ns) {
    auto on_cpu_in = [&](CodeOwner owner) {
        return weight_where(groups, [&](const SampleGroup& group) {
            return group.example->owner == owner && trace::is_on_cpu(group.example->state);
        });
    };
    const double stubs = on_cpu_in(CodeOwner::kStub);
    const double programs = on_cpu_in(CodeOwner::kProgram);
    const double prior_ns = kSamplesOfPrior * period_ns;
    return stubs + programs > 0 ? (programs + prior * prior_ns) / (programs + stubs + prior_ns) : prior;
}

class Meter {
public:
    Meter(ProfileMap& map, bool without_idle_time)
        : map_(map), trace_(map.selection.trace()), without_idle_time_(without_idle_time), reader_(trace_) {}

    std::vector<NodeFigures> measure(std::span<const trace::TrackId> tracks) {
        read_paths(tracks);
        add_times();
        add_counted_calls(tracks);
        // A parent's id is smaller than its children's, so it is still to come.
        std::vector<NodeFigures> list;
        for (auto& [node, figures] : figures_) {
            figures.node = node;
            list.push_back(figures);
            if (node != CallTree::kRoot && map_.nodes[node].is_in_parent)
                figures_[map_.nodes[node].parent].total_ns += figures.total_ns;
        }
        return list;
    }

private:
    void read_paths(std::span<const trace::TrackId> tracks) {
        std::vector<const trace::Block*> events;
        std::map<trace::TrackId, Nanos> sampled_until;
        for (trace::TrackId track : tracks) {
            std::ranges::copy(map_.blocks[track].events, std::back_inserter(events));
            if (map_.samples->by_thread().contains(track)) sampled_until[track] = INT64_MAX;
        }
        paths_ = map_.reader->read(events, sampled_until);
        VotesBySite unused;
        for (trace::TrackId track : tracks) {
            for (const trace::Block* block : map_.blocks[track].sums) {
                const trace::Sums sums = reader_.sums(*block);
                const std::scoped_lock lock(map_.mutex);
                add_sums(sums, map_.reader->traits_of(track).key(), *map_.samples, paths_, unused);
            }
        }
        in_whole_.resize(paths_.tree.size());
        for (NodeId id = 1; id < paths_.tree.size(); id++)
            in_whole_[id] = map_.timed.find(in_whole_[paths_.tree[id].parent], paths_.tree[id].name);
    }

    void add_times() {
        const PathTree<TimedNode>& tree = paths_.tree;
        std::vector<double> self_ns(tree.size());
        std::vector<TrackTraits> traits(tree.size());
        for (NodeId id = 1; id < tree.size(); id++) {
            traits[id] = paths_.is_top(id) ? paths_.traits_of_top(id) : traits[tree[id].parent];
            if (paths_.is_top(id)) continue;
            const double probes_ns = traits[id].is_thread ? probe_time_inside(trace_, paths_.name(id)) *
                                                                static_cast<double>(tree[id].calls)
                                                          : 0;
            // A call that is hardly longer than its probes still has a part in its row.
            const auto time_ns = static_cast<double>(tree[id].total_ns);
            self_ns[id] += time_ns - std::min(probes_ns, time_ns / 2);
            self_ns[tree[id].parent] -= time_ns;
            self_ns[paths_.timed_parent(id)] -= probes_ns;
        }
        const std::vector<SampleGroup> groups = paths_.group_samples();
        for (NodeId id = 1; id < tree.size(); id++) {
            const std::span<const SampleGroup> own =
                std::ranges::equal_range(groups, id, {}, &SampleGroup::node);
            if (paths_.is_top(id)) {
                for (const SampleGroup& group : own)
                    if (group.example->owner == CodeOwner::kProgram) credit_sample(id, group, group.weight);
            } else if (node_of(id) != CallTree::kRoot) {
                add_calls(id, static_cast<double>(tree[id].calls));
                add_time(id, std::max(self_ns[id], 0.0), own, traits[id].has_switches);
            }
        }
    }

    // Without context switches, the samples tell how much of the time was blocked.
    void add_time(NodeId id, double time_ns, std::span<const SampleGroup> groups, bool has_switches) {
        const auto extra = paths_.extras.find(id);
        const double blocked_ns = extra != paths_.extras.end()
                                      ? std::min(static_cast<double>(extra->second.blocked_ns), time_ns)
                                      : 0;
        const auto known = map_.shares.find(in_whole_[id]);
        const ProfileMap::Shares shares = known != map_.shares.end() ? known->second : ProfileMap::Shares{};
        const double running_ns =
            (time_ns - blocked_ns) * programs_share(groups, shares.programs, map_.period_ns);

        auto divide = [&](double part_ns, auto is_wanted) {
            const double weight = weight_where(groups, is_wanted);
            for (const SampleGroup& group : groups)
                if (is_wanted(group)) credit_sample(id, group, part_ns * group.weight / weight);
            return weight > 0;
        };
        auto is_blocked = [](const SampleGroup& group) {
            return group.example->state == ThreadState::kBlocked;
        };
        if (!divide(running_ns, [&](const SampleGroup& group) {
                return is_programs(group) && !(has_switches && is_blocked(group));
            })) {
            for (const Place& place : places_of(id)) {
                figures_[place.node].self_ns += running_ns * place.share * shares.own;
                figures_[place.node].total_ns += running_ns * place.share;
            }
        }
        if (blocked_ns > 0 && !divide(blocked_ns, [&](const SampleGroup& group) {
                return is_programs(group) && is_blocked(group);
            }))
            for (const Place& place : places_of(id)) credit(place.node, blocked_ns * place.share, true);
    }

    void credit_sample(NodeId id, const SampleGroup& group, double time_ns) {
        const auto spot = map_.spots.find({in_whole_[id], group.example->stack});
        credit(spot != map_.spots.end() ? spot->second : node_of(id), time_ns,
               group.example->state == ThreadState::kBlocked);
    }

    void credit(NodeId node, double time_ns, bool is_blocked) {
        if (is_blocked && without_idle_time_) time_ns *= 1 - static_cast<double>(map_.nodes[node].idle_share);
        figures_[node].self_ns += time_ns;
        figures_[node].total_ns += time_ns;
    }

    // The counters give the number, and the calls that were chosen from them give the paths.
    void add_counted_calls(std::span<const trace::TrackId> tracks) {
        struct Counted {
            double inside = 0;
            double at_edges = 0;
            double stood_for = 0;
        };
        const Filter& filter = map_.selection.filter();
        std::unordered_map<NameId, Counted> by_name;
        for (trace::TrackId track : tracks) {
            for (const trace::Block* block : map_.blocks[track].counts) {
                const bool is_inside = block->header.from >= filter.from.value_or(INT64_MIN) &&
                                       block->header.to <= filter.to.value_or(INT64_MAX);
                for (const trace::Count& count : reader_.counts(*block))
                    (is_inside ? by_name[count.name].inside : by_name[count.name].at_edges) +=
                        static_cast<double>(count.calls);
            }
        }
        for (const auto& [id, extra] : paths_.extras)
            if (extra.counted_calls > 0)
                by_name[paths_.name(id)].stood_for += static_cast<double>(extra.counted_calls);
        for (const auto& [id, extra] : paths_.extras) {
            if (extra.counted_calls == 0) continue;
            const auto [inside, at_edges, stood_for] = by_name[paths_.name(id)];
            add_calls(id, std::clamp(stood_for, inside, inside + at_edges) *
                              static_cast<double>(extra.counted_calls) / stood_for);
        }
        for (const auto& [name, counted] : by_name)
            if (const auto node = map_.counted_nodes.find(name);
                counted.stood_for == 0 && node != map_.counted_nodes.end())
                figures_[node->second].calls += counted.inside;
    }

    // The first place takes what rounding has left, so that exact calls stay exact.
    void add_calls(NodeId id, double calls) {
        double left = calls;
        for (const Place& place : places_of(id).subspan(1)) {
            figures_[place.node].calls += calls * place.share;
            left -= calls * place.share;
        }
        figures_[node_of(id)].calls += left;
    }

    std::span<const Place> places_of(NodeId id) const { return map_.places.of(in_whole_[id]); }
    NodeId node_of(NodeId id) const { return places_of(id).front().node; }

    ProfileMap& map_;
    const trace::Trace& trace_;
    const bool without_idle_time_;
    trace::BlockReader reader_;
    TimedPaths paths_;
    std::vector<NodeId> in_whole_;  // by timed path, the same among those of all tracks
    std::map<NodeId, NodeFigures, std::greater<>> figures_;
};

}  // namespace

ProfileMap::ProfileMap(const Selection& chosen, Samples&& all_samples, TimedPaths&& paths,
                       std::span<const SampleGroup> groups, Placement& placement)
    : selection(chosen), period_ns(mean_period(groups)), blocks(chosen.trace().tracks.size()) {
    places = placement.places();
    for (std::span<const SampleGroup> rest = groups; !rest.empty();) {
        const NodeId id = rest.front().node;
        const std::span<const SampleGroup> of_path =
            std::ranges::equal_range(rest, id, {}, &SampleGroup::node);
        rest = rest.subspan(of_path.size());
        double own_ns = period_ns;
        double all_ns = period_ns;
        for (const SampleGroup& group : of_path) {
            if (!is_programs(group)) continue;
            const Spot spot = placement.of_sample(group);
            spots[{id, group.example->stack}] = spot.node;
            if (!trace::is_on_cpu(group.example->state)) continue;
            own_ns += spot.is_own ? group.weight : 0;
            all_ns += group.weight;
        }
        shares[id] = {programs_share(of_path, 1, period_ns), all_ns > 0 ? own_ns / all_ns : 1};
    }
    // The placement is done with these two only now.
    timed = std::move(paths).tree;
    reader.emplace(selection, samples.emplace(std::move(all_samples)));

    for (const trace::Block* block : selection.blocks()) blocks[block->header.track].events.push_back(block);
    for (const trace::Block* block : selection.sum_blocks())
        blocks[block->header.track].sums.push_back(block);
    const Filter& filter = selection.filter();
    for (const trace::Block& block : selection.trace().count_blocks)
        if (block.header.to >= filter.from.value_or(INT64_MIN) &&
            block.header.from < filter.to.value_or(INT64_MAX))
            blocks[block.header.track].counts.push_back(&block);
}

void ProfileMap::add_nodes(const CallTree& tree) {
    nodes.resize(tree.size());
    for (NodeId id = 1; id < tree.size(); id++) {
        const CallSums& sums = tree[id].sums;
        const NameId name = tree[id].name & ~kNameFlags;
        const trace::Kind kind = selection.trace().names[name].kind;
        nodes[id] = {tree[id].parent, kind != trace::Kind::kLuge && kind != trace::Kind::kSched,
                     static_cast<float>(sums.self.idle_ns) /
                         static_cast<float>(std::max<uint64_t>(sums.self.blocked_ns, 1))};
        if (sums.counted_calls == 0) continue;
        NodeId& most = counted_nodes.try_emplace(name, id).first->second;
        if (sums.counted_calls > tree[most].sums.counted_calls) most = id;
    }
}

std::vector<NodeFigures> measure_tracks(ProfileMap& map, std::span<const trace::TrackId> tracks,
                                        bool without_idle_time) {
    return Meter(map, without_idle_time).measure(tracks);
}

}  // namespace luge::analysis
