#include "analysis/profile/counted_calls.h"

#include <algorithm>

namespace luge::analysis {

CountedCalls::CountedCalls(const Selection& selection)
    : is_counted_(selection.trace().names.size()),
      inside_(is_counted_.size()),
      at_edges_(is_counted_.size()) {
    const trace::Trace& trace = selection.trace();
    const Nanos from = selection.filter().from.value_or(INT64_MIN);
    const Nanos to = selection.filter().to.value_or(INT64_MAX);
    trace::BlockReader reader(trace);
    for (const trace::Block& block : trace.count_blocks) {
        if (!selection.has_track(block.header.track) || block.header.to < from || block.header.from >= to)
            continue;
        std::vector<uint64_t>& sums =
            block.header.from >= from && block.header.to <= to ? inside_ : at_edges_;
        for (const trace::Count& count : reader.counts(block)) {
            sums[count.name] += count.calls;
            is_counted_[count.name] = true;
        }
    }
    for (const trace::Name& name : trace.names)
        if (name.removed) is_counted_[name.id] = true;
}

std::vector<uint64_t> CountedCalls::place(const TimedPaths& paths, const Placement& placement,
                                          CallTree& tree) const {
    std::vector<uint64_t> stood_for(inside_.size());
    for (const auto& [node, extra] : paths.extras) stood_for[paths.name(node)] += extra.counted_calls;
    std::vector<std::vector<Place>> chosen(inside_.size());
    for (const auto& [node, extra] : std::map(paths.extras.begin(), paths.extras.end())) {
        if (extra.counted_calls == 0) continue;
        const auto part =
            static_cast<float>(extra.counted_calls) / static_cast<float>(stood_for[paths.name(node)]);
        // The relative variance of a share that rests on that many random calls.
        const float by_chance =
            extra.chosen_calls > 0 ? (1 - part) / static_cast<float>(extra.chosen_calls) : 0;
        for (const Place& place : placement.places_of(node))
            chosen[paths.name(node)].push_back(
                {place.node, part * place.share,
                 part * part * (place.variance + place.share * place.share * by_chance)});
    }
    // If no call of a function was chosen, its counted calls are assumed to take the paths of its timed ones.
    std::vector<std::vector<Place>> timed(inside_.size());
    for (NodeId id = 1; id < tree.size(); id++) {
        const NameId name = tree[id].name & ~kNameFlags;
        if (inside_[name] > 0 && chosen[name].empty() && tree[id].sums.calls > 0)
            timed[name].push_back({id, static_cast<float>(tree[id].sums.calls)});
    }
    std::vector<uint64_t> without_path(inside_.size());
    for (NameId name = 0; name < inside_.size(); name++) {
        const uint64_t calls =
            inside_[name] +
            std::min(std::max(stood_for[name], inside_[name]) - inside_[name], at_edges_[name]);
        const std::vector<Place>& places = chosen[name].empty() ? timed[name] : chosen[name];
        spread_calls(calls, places, tree, &CallSums::counted_calls);
        if (places.empty()) without_path[name] = calls;
    }
    return without_path;
}

}  // namespace luge::analysis
