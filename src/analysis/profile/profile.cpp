#include "analysis/profile/profile.h"

#include <algorithm>

#include "analysis/profile/attribution.h"
#include "analysis/profile/counted_calls.h"
#include "analysis/profile/idle_time.h"
#include "analysis/profile/measurements.h"

namespace luge::analysis {
namespace {

// Luge's own waits are no part of the profile, and have rows only if the filter asks for them.
bool is_shown(const Selection& selection, NameId name) {
    const Filter& filter = selection.filter();
    if ((name & kTooShort) != 0 || !selection.has_name(name)) return false;
    const trace::Name& described = selection.trace().names[name];
    return described.role != trace::Role::kAnnotation &&
           (described.kind != trace::Kind::kLuge || filter.kinds || !filter.only.empty());
}

void apply_filter(Profile& profile, const Selection& selection) {
    const CallTree& all = profile.tree;
    const bool needs_root = !selection.filter().under.empty();
    bool hides_any = needs_root;
    for (NodeId id = 1; id < all.size() && !hides_any; id++) hides_any = !is_shown(selection, all[id].name);
    if (!hides_any) return;

    CallTree kept;
    if (!needs_root) kept[CallTree::kRoot].sums = all[CallTree::kRoot].sums;
    std::vector<NodeId> ours(all.size(), CallTree::kRoot);
    std::vector<bool> is_kept(all.size());
    std::vector<bool> is_under(all.size(), !needs_root);
    for (NodeId id = 1; id < all.size(); id++) {
        const CallNode& node = all[id];
        const NameId name = node.name & ~kTooShort;
        is_under[id] = is_under[node.parent] || selection.is_root(name);
        if (is_under[id] && !is_under[node.parent]) kept[CallTree::kRoot].sums.add_total(node.sums);
        ours[id] = ours[node.parent];
        if (!is_under[id] || !is_shown(selection, node.name)) continue;
        const bool is_luges = selection.trace().names[name].kind == trace::Kind::kLuge;
        ours[id] = kept.child(is_luges ? CallTree::kRoot : ours[id], name);
        kept[ours[id]].sums.add(node.sums);
        is_kept[id] = true;
    }
    std::erase_if(profile.hits, [&](const Profile::Hit& hit) { return !is_kept[hit.node]; });
    for (Profile::Hit& hit : profile.hits) hit.node = ours[hit.node];
    profile.tree = std::move(kept);
}

std::vector<Profile::Hit> find_hits(const trace::Trace& trace, const TimedPaths& paths,
                                    const Samples& samples, Placement& placement) {
    std::vector<Profile::Hit> hits;
    for (const SampleGroup& group : paths.group_samples(true)) {
        const Sample& sample = *group.example;
        if (sample.owner != trace::CodeOwner::kProgram || !trace::is_on_cpu(sample.state)) continue;
        hits.push_back({placement.of_sample(group).node, trace.names[samples.innermost(sample)].module,
                        sample.address, group.weight, group.count});
    }
    return hits;
}

}  // namespace

Profile build_profile(const Selection& selection, Hits hits) {
    const trace::Trace& trace = selection.trace();
    const Filter& filter = selection.filter();
    const CountedCalls counted(selection);
    Profile profile;
    Measurements measurements(selection, hits == Hits::kKept);
    {
        Samples samples(trace);
        TimedPaths paths = measurements.read_paths(samples);
        const std::vector<SampleGroup> groups = paths.group_samples();
        Placement placement(paths, samples, groups, HiddenCallers(paths, counted.whole()),
                            filter.min_duration > 0, profile.tree);
        for (NodeId id = 1; id < paths.tree.size(); id++)
            profile.tree[placement.of_path(id)].sums.calls += paths.tree[id].calls;
        profile.calls_without_path = counted.place(paths, placement, profile.tree);
        profile.has_corrected_time =
            attribute_time(trace, paths, groups, counted.is_counted(), placement, profile.tree);
        if (hits == Hits::kKept) profile.hits = find_hits(trace, paths, samples, placement);
        profile.durations = std::move(paths.durations);
        profile.sample_period_ns = mean_period(groups);
    }
    find_idle_time(profile.tree, selection,
                   [&](const WantedWaits& wanted) { return measurements.count_votes(wanted); });
    apply_filter(profile, selection);

    const bool looks_at_paths = filter.min_duration > 0 || !filter.under.empty();
    for (NameId name = 0; name < trace.names.size(); name++) {
        profile.has_estimated_calls.push_back(counted.is_cut(name) ||
                                              (looks_at_paths && counted.is_counted()[name]));
        if (looks_at_paths || !selection.has_name(name)) profile.calls_without_path[name] = 0;
    }
    return profile;
}

bool has_samples(const Selection& selection) {
    return std::ranges::any_of(selection.trace().tracks, [&](const trace::TrackInfo& track) {
        return track.type == trace::Track::Type::kSamples && selection.has_owner_of(track.id);
    });
}

}  // namespace luge::analysis
