#include "analysis/why/side_by_side.h"

#include <algorithm>

#include "analysis/why/holders.h"
#include "analysis/why/standard_library.h"

namespace luge::analysis {
namespace {

constexpr NodeId kRoot = StretchProfile::kRoot;

bool is_notable(const StretchProfile::Node& part, const StretchProfile::Node& whole) {
    constexpr Nanos kMostParts = 10;
    return kMostParts * part.total.clock_ns() >= whole.total.clock_ns();
}

// A standard frame stays if the program called it, it took a notable time, and it leads to nothing but other
// standard frames.
StretchProfile fold_standard_frames(const trace::Trace& trace, const StretchProfile& profile) {
    const PathTree<StretchProfile::Node>& tree = profile.tree;
    std::vector<bool> is_folded(tree.size());
    std::vector<bool> leads_on(tree.size());
    for (NodeId id = 1; id < tree.size(); id++) is_folded[id] = is_standard(trace, tree[id].name);
    for (NodeId id = tree.size(); id-- > 1;)
        if (leads_on[id] || !is_folded[id]) leads_on[tree[id].parent] = true;
    for (NodeId id = tree.size(); id-- > 1;)
        if (!leads_on[id] && !is_folded[tree[id].parent] && is_notable(tree[id], tree[kRoot]))
            is_folded[id] = false;

    StretchProfile folded;
    folded.tree[kRoot] = tree[kRoot];
    std::vector<NodeId> ours(tree.size(), kRoot);
    for (NodeId id = 1; id < tree.size(); id++) {
        const NodeId parent = ours[tree[id].parent];
        ours[id] = is_folded[id] ? parent : folded.tree.child(parent, tree[id].name);
        StretchProfile::Node& node = folded.tree[ours[id]];
        node.own.add(tree[id].own);
        if (is_folded[id]) continue;
        node.calls += tree[id].calls;
        node.is_exact |= tree[id].is_exact;
        node.total.add(tree[id].total);
        if (tree[id].longest.length() > node.longest.length()) node.longest = tree[id].longest;
    }
    return folded;
}

std::optional<SideBySide::OtherThread> other_thread(const Evidence& evidence,
                                                    std::span<const Release> releases,
                                                    const StretchProfile& profile) {
    const StretchProfile::Node* wait = nullptr;
    for (NodeId id = 0; id < profile.tree.size(); id++) {
        const StretchProfile::Node& node = profile.tree[id];
        const trace::Activity activity = evidence.trace.names[node.name].activity;
        if ((trace::awaits_thread(activity) || activity == trace::Activity::kJoin) &&
            (wait == nullptr || node.longest.length() > wait->longest.length()))
            wait = &node;
    }
    if (wait == nullptr || !is_notable(*wait, profile.tree[kRoot])) return std::nullopt;
    const bool is_lock = evidence.trace.names[wait->name].activity == trace::Activity::kLock;
    const std::optional<Awaited> awaited = awaited_by(evidence.trace, releases, wait->longest, is_lock);
    if (!awaited) return std::nullopt;
    SideBySide::OtherThread other{.stretch = awaited->stretch, .held_lock = is_lock};
    read_stretches(evidence,
                   {.stretches = {&other.stretch, 1}, .take = [&](size_t, const StretchProfile& read) {
                        other.profile = fold_standard_frames(evidence.trace, read);
                    }});
    return other;
}

}  // namespace

std::optional<SideBySide> beside_median(const Selection& selection, std::span<const uint8_t> marked_names,
                                        Nanos start) {
    const PickedCalls picked = pick_calls(selection, marked_names, start);
    if (!picked.wanted) return std::nullopt;
    const Evidence& evidence = *picked.evidence;
    const Nanos median = picked.median_ns();
    SideBySide pair{*picked.wanted, std::ranges::min(picked.timed, {}, [&](const PickedCall& call) {
                        return std::abs(call.duration - median);
                    })};
    const Stretch stretches[] = {pair.wanted.stretch, pair.median.stretch};
    std::vector<Release> releases;
    StretchRequest request{.stretches = stretches, .releases = &releases};
    request.take = [&](size_t index, const StretchProfile& profile) {
        pair.profiles[index] = fold_standard_frames(evidence.trace, profile);
    };
    request.release_ranges.add(pair.wanted.stretch.from, pair.wanted.stretch.to);
    read_stretches(evidence, request);
    pair.other = other_thread(evidence, releases, pair.profiles[0]);
    return pair;
}

}  // namespace luge::analysis
