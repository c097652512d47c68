#include "analysis/profile/stored_sums.h"

#include <algorithm>
#include <array>

#include "analysis/profile/perf_events.h"

namespace luge::analysis {

namespace {

using trace::Sums;

// By Sums::Link::Kind.
constexpr std::array<NameId, 3> kFlagsOfLinks = {0, kUnknownCaller, kCountedCaller};

}  // namespace

void add_sums(const Sums& sums, NameId top_key, Samples& samples, TimedPaths& paths, VotesBySite& votes) {
    std::vector<NodeId> nodes{paths.tree.child(paths.tree.kRoot, top_key)};
    paths.tree.reserve(paths.tree.size() + sums.paths.size());
    for (const Sums::Path& path : sums.paths) {
        const Sums::Link& link = sums.links[&path - sums.paths.data()];
        const NameId name = path.name | kFlagsOfLinks[static_cast<size_t>(link.kind)];
        const NodeId id = nodes.emplace_back(paths.tree.child(nodes[path.parent], name));
        paths.tree[id].calls += path.calls;
        paths.tree[id].total_ns += path.total_ns;
        if (path.blocked_ns + path.waiting_ns + path.counted_calls > 0)
            paths.extras[id].add({path.blocked_ns, path.waiting_ns, path.counted_calls, link.chosen_calls});
    }
    std::vector<NodeId> stacks{samples.stacks().kRoot};
    for (const Sums::Frame& frame : sums.frames)
        stacks.push_back(samples.add_frame(stacks[frame.parent], frame.name));
    for (const Sums::Samples& alike : sums.samples) {
        const Sample& example = samples.add_example(
            {{.state = alike.state, .owner = alike.owner, .is_beside_stub = alike.is_beside_stub},
             0,
             stacks[alike.frame]});
        paths.summed_samples.push_back({nodes[alike.path], &example, alike.count,
                                        static_cast<double>(alike.weight_ns), alike.squared_weight,
                                        static_cast<double>(alike.cost_ns)});
    }
    for (const Sums::Events& alike : sums.events) {
        const Sample& example =
            samples.add_example({{.owner = alike.owner, .events = alike.sum}, 0, stacks[alike.frame]});
        paths.summed_events.push_back({nodes[alike.path], &example, alike.samples,
                                       static_cast<double>(alike.sum.count), alike.squared_count});
    }
    for (const Sums::Durations& durations : sums.durations) {
        paths.durations[durations.name].all.add(durations);
        paths.durations[durations.name].timed_calls += durations.timed_calls;
    }
    for (const Sums::Waits& waits : sums.waits)
        votes[{waits.iteration, waits.wait, waits.caller}].add(waits.votes);
}

Sums sums_under(NodeId top, const TimedPaths& paths, std::span<const SampleGroup> groups,
                const Samples& samples) {
    constexpr uint32_t kElsewhere = UINT32_MAX;
    Sums sums;
    std::vector<uint32_t> numbers(paths.tree.size(), kElsewhere);
    numbers[top] = 0;
    for (NodeId id = top + 1; id < paths.tree.size(); id++) {
        const TimedNode& node = paths.tree[id];
        if (numbers[node.parent] == kElsewhere) continue;
        const auto found = paths.extras.find(id);
        const TimedPaths::Extra extra = found != paths.extras.end() ? found->second : TimedPaths::Extra{};
        sums.paths.push_back({numbers[node.parent], paths.name(id), node.calls, node.total_ns,
                              extra.blocked_ns, extra.waiting_ns, extra.counted_calls});
        const auto kind = std::ranges::find(kFlagsOfLinks, node.name & kLinkFlags) - kFlagsOfLinks.begin();
        sums.links.push_back({static_cast<Sums::Link::Kind>(kind), extra.chosen_calls});
        numbers[id] = sums.paths.size();
    }

    std::unordered_map<NodeId, uint32_t> frames{{samples.stacks().kRoot, 0}};
    auto number_of = [&](NodeId innermost) {
        std::vector<NodeId> unnumbered;
        for (NodeId id = innermost; !frames.contains(id); id = samples.stacks()[id].parent)
            unnumbered.push_back(id);
        for (; !unnumbered.empty(); unnumbered.pop_back()) {
            const Samples::Frame& frame = samples.stacks()[unnumbered.back()];
            sums.frames.push_back({frames[frame.parent], frame.name});
            frames[unnumbered.back()] = sums.frames.size();
        }
        return frames[innermost];
    };
    for (const SampleGroup& group : groups) {
        if (numbers[group.node] == kElsewhere) continue;
        const Sample& sample = *group.example;
        sums.samples.push_back({numbers[group.node], number_of(sample.stack), sample.state, sample.owner,
                                sample.is_beside_stub, group.count, static_cast<uint64_t>(group.weight),
                                static_cast<uint64_t>(group.cost), group.squared_weight});
    }
    for (const SampleGroup& group : group_events(paths)) {
        if (numbers[group.node] == kElsewhere) continue;
        const Sample& sample = *group.example;
        sums.events.push_back(
            {numbers[group.node],
             number_of(sample.stack),
             sample.owner,
             {sample.events.event, sample.events.basis, static_cast<uint64_t>(group.weight)},
             group.count,
             group.squared_weight});
    }
    return sums;
}

std::vector<Sums::Durations> stored_durations(const TimedPaths& paths) {
    std::vector<Sums::Durations> all;
    for (NameId name = 0; name < paths.durations.size(); name++) {
        if (paths.durations[name].all.count() == 0) continue;
        Sums::Durations& stored = all.emplace_back(paths.durations[name].all.stored());
        stored.name = name;
        stored.timed_calls = paths.durations[name].timed_calls;
    }
    return all;
}

std::vector<Sums::Waits> stored_waits(const VotesBySite& votes) {
    std::vector<Sums::Waits> all;
    for (const auto& [site, of_site] : votes)
        all.push_back({site.iteration, site.wait, site.caller, of_site});
    return all;
}

}  // namespace luge::analysis
