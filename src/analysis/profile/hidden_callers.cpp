#include "analysis/profile/hidden_callers.h"

#include <algorithm>

namespace luge::analysis {
namespace {

// Functions that call each other in a circle would otherwise make a path without end.
constexpr size_t kMostCallers = 16;

// The calls of one function that were recorded right under another.
struct Edge {
    double timed = 0;
    double chosen_from = 0;  // the counted calls that the timed ones stand for
    double expected = 0;     // how many of both should have come through counted callers
    double most_expected = 0;
    NameId likeliest = 0;
};

}  // namespace

HiddenCallers::HiddenCallers(const TimedPaths& paths, std::span<const uint64_t> counted_calls)
    : paths_(paths) {
    if (std::ranges::count(counted_calls, 0) == std::ssize(counted_calls)) return;
    std::unordered_map<uint64_t, Edge> edges;
    for (NodeId id = 1; id < paths.tree.size(); id++)
        if (!paths.is_top(id))
            edges[key(caller_of(id), paths.name(id))].timed += static_cast<double>(paths.tree[id].calls);
    for (const auto& [id, extra] : paths.extras)
        if (extra.counted_calls > 0)
            edges[key(caller_of(id), paths.name(id))].chosen_from += static_cast<double>(extra.counted_calls);

    std::vector<Edge> into(counted_calls.size());  // the sums of each name's edges from its callers
    std::vector<std::vector<std::pair<NameId, double>>> callees(counted_calls.size());
    for (const auto& [names, edge] : edges) {
        const auto caller = static_cast<NameId>(names >> 32);
        const auto callee = static_cast<NameId>(names);
        into[callee].timed += edge.timed;
        into[callee].chosen_from += edge.chosen_from;
        if (caller != kNoCaller && counted_calls[caller] > 0)
            callees[caller].emplace_back(callee, edge.timed + edge.chosen_from);
    }
    for (const auto& [names, edge] : edges) {
        const auto caller = static_cast<NameId>(names >> 32);
        const auto counted = static_cast<NameId>(names);
        const Edge& all = into[counted];
        if (all.timed == 0 || counted == caller) continue;
        // This caller's share of the counted calls follows the chosen calls, or the timed ones if none was
        // chosen. CountedCalls::place() divides them by the same rule.
        const double share =
            all.chosen_from > 0 ? edge.chosen_from / all.chosen_from : edge.timed / all.timed;
        const double for_each_timed = share * static_cast<double>(counted_calls[counted]) / all.timed;
        for (const auto& [callee, calls] : callees[counted]) {
            const auto seen = edges.find(key(caller, callee));
            if (seen == edges.end() || callee == counted) continue;
            Edge& hidden = seen->second;
            const double expected = calls * for_each_timed;
            hidden.expected += expected;
            if (std::pair(expected, counted) <= std::pair(hidden.most_expected, hidden.likeliest)) continue;
            hidden.most_expected = expected;
            hidden.likeliest = counted;
        }
    }
    for (const auto& [names, edge] : edges)
        if (2 * edge.expected > edge.timed + edge.chosen_from) likeliest_.emplace(names, edge.likeliest);
}

NameId HiddenCallers::caller_of(NodeId timed) const {
    const NodeId parent = paths_.tree[timed].parent;
    return paths_.is_top(parent) ? kNoCaller : paths_.name(parent);
}

std::vector<NameId> HiddenCallers::above(NodeId timed) const {
    std::vector<NameId> callers;
    size_t steps_left = kMostCallers;
    add_between(caller_of(timed), paths_.name(timed), steps_left, callers);
    if (steps_left == 0) callers.clear();
    return callers;
}

void HiddenCallers::add_between(NameId caller, NameId callee, size_t& steps_left,
                                std::vector<NameId>& callers) const {
    const auto found = likeliest_.find(key(caller, callee));
    if (found == likeliest_.end() || steps_left == 0) return;
    steps_left--;
    add_between(caller, found->second, steps_left, callers);
    callers.push_back(found->second);
    add_between(found->second, callee, steps_left, callers);
}

}  // namespace luge::analysis
