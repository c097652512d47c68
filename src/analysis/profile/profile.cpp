#include "analysis/profile/profile.h"

#include <algorithm>

#include "analysis/profile/attribution.h"
#include "analysis/profile/counted_calls.h"
#include "analysis/profile/idle_time.h"
#include "analysis/profile/measurements.h"
#include "analysis/profile/perf_events.h"
#include "analysis/profile/spread.h"

namespace luge::analysis {
namespace {

// A task lasts while others run, so its time would count twice.
bool is_left_out_task(const Selection& selection, NameId name) {
    const Filter& filter = selection.filter();
    const trace::Meaning meaning = selection.trace().names[name & ~kNameFlags].meaning;
    return (meaning == trace::Meaning::kAsyncTask || meaning == trace::Meaning::kAwait) &&
           filter.only.empty() && filter.only_ids.empty() && filter.under.empty();
}

// Luge's own waits are no part of the profile, and have rows only if the filter asks for them.
bool is_shown(const Selection& selection, NameId name) {
    const Filter& filter = selection.filter();
    name &= ~kMatched;
    if ((name & kTooShort) != 0 || !selection.has_name(name) || is_left_out_task(selection, name))
        return false;
    const trace::Name& described = selection.trace().names[name];
    return described.role != trace::Role::kAnnotation &&
           (described.kind != trace::Kind::kLuge || filter.kinds || !filter.only.empty());
}

void apply_filter(Profile& profile, const Selection& selection) {
    const CallTree& all = profile.tree;
    const Filter& filter = selection.filter();
    bool sums_roots = filter.chooses_callers();
    bool hides_any = sums_roots;
    for (NodeId id = 1; id < all.size(); id++) {
        hides_any = hides_any || !is_shown(selection, all[id].name);
        sums_roots |= all[id].parent == CallTree::kRoot && is_left_out_task(selection, all[id].name);
    }
    if (!hides_any) return;

    CallTree kept;
    if (!sums_roots) kept[CallTree::kRoot].sums = all[CallTree::kRoot].sums;
    std::vector<NodeId> ours(all.size(), CallTree::kRoot);
    std::vector<bool> is_kept(all.size());
    std::vector<bool> is_under(all.size(), filter.under.empty());
    std::vector<bool> is_matched(all.size(), filter.where.empty());
    for (NodeId id = 1; id < all.size(); id++) {
        const CallNode& node = all[id];
        const NameId name = node.name & ~kNameFlags;
        is_under[id] = is_under[node.parent] || selection.is_root(name);
        is_matched[id] = is_matched[node.parent] || (node.name & kMatched) != 0;
        ours[id] = ours[node.parent];
        if (!is_under[id] || !is_matched[id]) continue;
        const bool is_outermost =
            node.parent == CallTree::kRoot || !is_under[node.parent] || !is_matched[node.parent];
        if (sums_roots && is_outermost && !is_left_out_task(selection, name))
            kept[CallTree::kRoot].sums.add_total(node.sums);
        if (!is_shown(selection, node.name)) continue;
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

Profile build_profile(const Selection& selection, Hits hits, Breakdown* breakdown) {
    const trace::Trace& trace = selection.trace();
    const Filter& filter = selection.filter();
    const CountedCalls counted(selection);
    Profile profile;
    Measurements measurements(selection, hits == Hits::kKept || breakdown != nullptr);
    {
        Samples samples(trace);
        TimedPaths paths = measurements.read_paths(samples);
        const std::vector<SampleGroup> groups = paths.group_samples();
        Placement placement(paths, samples, groups, HiddenCallers(paths, counted.whole(), has_callers(trace)),
                            filter.min_duration > 0, profile.tree);
        for (NodeId id = 1; id < paths.tree.size(); id++)
            spread_calls(paths.tree[id].calls, placement.places_of(id), profile.tree);
        profile.calls_without_path = counted.place(paths, placement, profile.tree);
        profile.has_corrected_time =
            attribute_time(trace, paths, groups, counted.is_counted(), placement, profile.tree);
        attribute_events(trace, paths, samples, groups, placement, profile.tree);
        if (hits == Hits::kKept) profile.hits = find_hits(trace, paths, samples, placement);
        profile.durations = std::move(paths.durations);
        profile.sample_period_ns = mean_period(groups);
        if (breakdown != nullptr) breakdown->keep(std::move(samples), std::move(paths), groups, placement);
    }
    find_idle_time(profile.tree, selection,
                   [&](const WantedWaits& wanted) { return measurements.count_votes(wanted); });
    if (breakdown != nullptr) breakdown->mark_origins(profile.tree);
    apply_filter(profile, selection);

    const bool looks_at_paths = filter.min_duration > 0 || filter.chooses_callers();
    for (NameId name = 0; name < trace.names.size(); name++) {
        profile.has_estimated_calls.push_back(counted.is_cut(name) ||
                                              (looks_at_paths && counted.is_counted()[name]));
        if (looks_at_paths || !selection.has_name(name)) profile.calls_without_path[name] = 0;
        if (is_left_out_task(selection, name)) profile.durations[name] = {};
    }
    for (NodeId id = 1; id < profile.tree.size() && filter.chooses_callers(); id++)
        if (profile.tree[id].sums.has_rough_calls())
            profile.has_estimated_calls[profile.tree[id].name] = true;
    return profile;
}

bool has_samples(const Selection& selection) {
    return std::ranges::any_of(selection.trace().tracks, [&](const trace::TrackInfo& track) {
        return track.type == trace::Track::Type::kSamples && selection.has_owner_of(track.id);
    });
}

}  // namespace luge::analysis
