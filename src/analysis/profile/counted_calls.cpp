#include "analysis/profile/counted_calls.h"

#include <algorithm>

namespace luge::analysis {
namespace {

using WeightedNodes = std::vector<std::pair<NodeId, double>>;

// Divides the calls among the nodes in proportion to their weights, and loses none to rounding.
void spread(uint64_t calls, const WeightedNodes& nodes, CallTree& tree) {
    double weight_left = 0;
    for (const auto& [node, weight] : nodes) weight_left += weight;
    for (const auto& entry : nodes) {
        const auto [node, weight] = entry;
        const double part = &entry == &nodes.back() || weight >= weight_left ? 1 : weight / weight_left;
        const uint64_t here = part == 1 ? calls : static_cast<uint64_t>(static_cast<double>(calls) * part);
        tree[node].sums.calls += here;
        tree[node].sums.counted_calls += here;
        calls -= here;
        weight_left -= weight;
    }
}

}  // namespace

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

std::vector<uint64_t> CountedCalls::place(const TimedPaths& paths, Placement& placement,
                                          CallTree& tree) const {
    std::vector<WeightedNodes> chosen(inside_.size());
    std::vector<uint64_t> stood_for(inside_.size());
    for (const auto& [node, extra] : std::map(paths.extras.begin(), paths.extras.end())) {
        if (extra.counted_calls == 0) continue;
        stood_for[paths.name(node)] += extra.counted_calls;
        for (const auto& [placed, part] : placement.all_of_path(node))
            chosen[paths.name(node)].emplace_back(placed, part * static_cast<double>(extra.counted_calls));
    }
    // If no call of a function was chosen, its counted calls are assumed to take the paths of its timed ones.
    std::vector<WeightedNodes> timed(inside_.size());
    for (NodeId id = 1; id < tree.size(); id++) {
        const NameId name = tree[id].name & ~kNameFlags;
        if (inside_[name] > 0 && chosen[name].empty() && tree[id].sums.calls > 0)
            timed[name].emplace_back(id, static_cast<double>(tree[id].sums.calls));
    }
    std::vector<uint64_t> without_path(inside_.size());
    for (NameId name = 0; name < inside_.size(); name++) {
        const uint64_t calls =
            inside_[name] +
            std::min(std::max(stood_for[name], inside_[name]) - inside_[name], at_edges_[name]);
        const WeightedNodes& nodes = chosen[name].empty() ? timed[name] : chosen[name];
        spread(calls, nodes, tree);
        if (nodes.empty()) without_path[name] = calls;
    }
    return without_path;
}

}  // namespace luge::analysis
