#include "analysis/timeline/arrows.h"

#include <algorithm>

#include "analysis/wake_ups.h"
#include "support/parallel.h"

namespace luge::analysis::timeline {
namespace {

// Limits on the link points that are read within the time range and around it. Decoding a leaf's events
// counts as more points.
constexpr uint64_t kMostWorkWithin = 400'000;
constexpr uint64_t kMostWorkAround = 50'000;
constexpr uint64_t kEventsForAPoint = 64;

bool has_stored_points(const Node& leaf) { return leaf.link_points <= kMostStoredLinkPoints; }

// The leaves with link points, nearest to the time range first. Nothing if those within it have too many.
std::optional<std::vector<const Node*>> choose_leaves(const Index& index, const Scale& scale) {
    auto distance = [&](const Node* leaf) {
        return std::max({leaf->from - scale.to, scale.from - leaf->to, Nanos{0}});
    };
    std::vector<const Node*> leaves;
    for (const Node* leaf : index.leaves())
        if (leaf->is_ready && leaf->link_points > 0) leaves.push_back(leaf);
    std::ranges::stable_sort(leaves, {}, distance);
    uint64_t work = 0;
    for (size_t at = 0; at < leaves.size(); at++) {
        const Node& leaf = *leaves[at];
        if (distance(&leaf) > 0 && work > kMostWorkAround) leaves.resize(at);
        work += leaf.link_points + (has_stored_points(leaf) ? 0 : leaf.cost / kEventsForAPoint);
        if (distance(&leaf) == 0 && work > kMostWorkWithin) return std::nullopt;
    }
    return leaves;
}

std::vector<LinkPoint> points_of(const Index& index, std::span<const Node* const> leaves) {
    const trace::Trace& trace = index.trace();
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(trace);
    std::vector<std::vector<LinkPoint>> found(leaves.size());
    parallel_for(leaves.size(), [&](size_t at, unsigned worker) {
        const Node& leaf = *leaves[at];
        std::string storage;
        if (has_stored_points(leaf))
            return decode_link_points(leaf.column(Node::kLinkPoints, storage), trace, leaf.track, found[at]);
        trace::BlockReader& reader = readers[worker];
        for (const trace::Block* block : leaf.blocks) {
            const std::span<trace::Span> spans = index.read(reader, *block, Index::Ends::kNeeded);
            add_link_points(trace, reader, spans, found[at]);
        }
    });
    std::vector<LinkPoint> points;
    for (const std::vector<LinkPoint>& some : found) points.insert(points.end(), some.begin(), some.end());
    std::ranges::stable_sort(points, {},
                             [](const LinkPoint& point) { return std::pair(point.from, point.flow.step); });
    return points;
}

void link_flows(const trace::Trace& trace, std::span<const LinkPoint> points, const auto& add) {
    std::unordered_map<uint64_t, const LinkPoint*> latest;
    for (const LinkPoint& point : points) {
        if (trace.names[point.name].role != trace::Role::kFlow) continue;
        const LinkPoint* previous = std::exchange(latest[point.flow.link], &point);
        if (previous != nullptr && previous->flow.step != FlowStep::kEnd &&
            point.flow.step != FlowStep::kStart)
            add({previous->row, previous->from, point.row, point.from, point.name});
    }
}

void link_waits(const trace::Trace& trace, std::span<const LinkPoint> points, const auto& add) {
    WakeUps wake_ups(trace);
    std::vector<const LinkPoint*> wakers{nullptr};  // by link
    for (const LinkPoint& point : points) {
        const Call call{
            .start = point.from,
            .end = point.to,
            .name = point.name,
            .track = point.track,
            .outcome = point.is_finished ? trace::Outcome::kReturned : trace::Outcome::kUnfinished};
        wakers.resize(wakers.size() + wake_ups.begin(point.track, call, point.object).size(), &point);
    }
    for (const LinkPoint& wait : points) {
        if (const std::optional<uint64_t> link = wake_ups.end_wait(wait.track, wait.name, wait.from))
            add({wakers[*link]->row, wakers[*link]->from, wait.row, wait.to, wakers[*link]->name});
    }
}

}  // namespace

Arrows find_arrows(const Index& index, const Scale& scale, size_t most_arrows) {
    const std::optional<std::vector<const Node*>> leaves = choose_leaves(index, scale);
    if (!leaves) return {.is_crowded = true};
    const std::vector<LinkPoint> points = points_of(index, *leaves);
    std::vector<Arrow> arrows;
    auto add = [&](const Arrow& arrow) {
        if (arrow.to >= scale.from && arrow.from <= scale.to &&
            (scale.rows->contains(arrow.from_row.lane) || scale.rows->contains(arrow.to_row.lane)))
            arrows.push_back(arrow);
    };
    link_flows(index.trace(), points, add);
    link_waits(index.trace(), points, add);
    return arrows.size() > most_arrows ? Arrows{.is_crowded = true} : Arrows{std::move(arrows)};
}

}  // namespace luge::analysis::timeline
