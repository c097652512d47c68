#include "analysis/profile/hidden_callers.h"

#include <algorithm>
#include <map>

namespace luge::analysis {
namespace {

// These bound the search, which functions that call each other in a circle would make endless.
constexpr size_t kMostSteps = 32;
constexpr size_t kMostCallersOfOne = 8;
// A way with less than this share of those found is not followed.
constexpr double kLeastShare = 0.01;

}  // namespace

HiddenCallers::HiddenCallers(const TimedPaths& paths, std::span<const uint64_t> counted_calls,
                             bool has_callers)
    : paths_(paths), has_callers_(has_callers), functions_(counted_calls.size()) {
    if (std::ranges::count(counted_calls, 0) == std::ssize(counted_calls)) return;
    read_edges(counted_calls);
    find_counted_callers(counted_calls);
}

NameId HiddenCallers::caller_of(NodeId timed) const {
    const NodeId parent = paths_.tree[timed].parent;
    return paths_.is_top(parent) ? kNoCaller : paths_.name(parent);
}

void HiddenCallers::read_edges(std::span<const uint64_t> counted_calls) {
    for (NodeId id = 1; id < paths_.tree.size(); id++) {
        if (paths_.is_top(id)) continue;
        const NameId name = paths_.name(id);
        if (counted_calls[name] > 0) callers_of_counted_.insert(caller_of(id));
        if (paths_.is_counted_caller(id)) continue;
        const auto calls = static_cast<double>(paths_.all_calls(id));
        const bool is_known = (paths_.tree[id].name & kUnknownCaller) == 0;
        Edge& edge = edges_[key(caller_of(id), name)];
        (is_known ? edge.known : edge.unknown) += calls;
        functions_[name].calls += caller_of(id) != name ? calls : 0;
        functions_[name].timed_calls += paths_.tree[id].calls;
        functions_[name].timed_with_callers += is_known ? paths_.tree[id].calls : 0;
    }
}

void HiddenCallers::find_counted_callers(std::span<const uint64_t> counted_calls) {
    // By counted function: its callees, with the calls that must have been recorded under its own callers.
    std::vector<std::vector<std::pair<NameId, double>>> unseen(functions_.size());
    const std::map<uint64_t, Edge> in_order(edges_.begin(), edges_.end());
    for (const auto& [names, edge] : in_order) {
        const auto caller = static_cast<NameId>(names >> 32);
        const auto callee = static_cast<NameId>(names);
        if (caller == kNoCaller || caller == callee || counted_calls[caller] == 0) continue;
        const double calls = edge.unknown * static_cast<double>(counted_calls[caller]) /
                             static_cast<double>(std::max<uint64_t>(functions_[caller].timed_calls, 1));
        if (calls > 0) unseen[caller].emplace_back(callee, calls);
        functions_[callee].counted_callers.emplace_back(edge.known + calls, caller);
    }
    for (const auto& [names, edge] : in_order) {
        const auto caller = static_cast<NameId>(names >> 32);
        const auto counted = static_cast<NameId>(names);
        if (caller == counted || edge.known + edge.unknown == 0) continue;
        const double share = (edge.known + edge.unknown) / functions_[counted].calls;
        for (const auto& [callee, calls] : unseen[counted])
            if (const auto seen = edges_.find(key(caller, callee)); seen != edges_.end())
                seen->second.expected += share * calls;
    }
    for (Function& function : functions_) {
        std::ranges::sort(function.counted_callers, std::greater());
        function.counted_callers.resize(std::min(function.counted_callers.size(), kMostCallersOfOne));
    }
}

bool HiddenCallers::may_lie_above(NodeId timed) const {
    return (paths_.tree[timed].name & kLinkFlags) != 0 && callers_of_counted_.contains(caller_of(timed)) &&
           (has_callers_ || !functions_[paths_.name(timed)].counted_callers.empty());
}

const HiddenCallers::Guess& HiddenCallers::above(NodeId timed) {
    const auto [entry, is_new] = guesses_.try_emplace(key(caller_of(timed), paths_.name(timed)));
    if (is_new) entry->second = guess(caller_of(timed), paths_.name(timed));
    return entry->second;
}

// Walks up from the callee, always along the way with the most calls, and notes where the caller is reached.
HiddenCallers::Guess HiddenCallers::guess(NameId caller, NameId callee) const {
    Guess found;
    double all = 0;
    std::vector<Way> open(1);
    for (size_t step = 0; step < kMostSteps && !open.empty(); step++) {
        const auto likeliest = std::ranges::max_element(open, {}, &Way::share);
        const Way way = std::move(*likeliest);
        open.erase(likeliest);
        const NameId outermost = way.callers.empty() ? callee : way.callers.front();
        const Function& function = functions_[outermost];
        if (!way.callers.empty() && (way.share <= kLeastShare * all || function.calls == 0)) continue;
        const double for_each_call = way.callers.empty() ? 1 : way.share / function.calls;
        if (const auto edge = edges_.find(key(caller, outermost)); edge != edges_.end()) {
            const double direct =
                edge->second.known + std::max(edge->second.unknown - edge->second.expected, 0.0);
            if (direct > 0) all += found.ways.emplace_back(way.callers, direct * for_each_call).share;
        }
        for (const auto& [calls, counted] : function.counted_callers) {
            Way& longer = open.emplace_back(way.callers, calls * for_each_call);
            longer.callers.insert(longer.callers.begin(), counted);
        }
    }
    if (found.ways.empty()) return {std::vector<Way>(1)};
    for (Way& way : found.ways) way.share /= all;
    std::ranges::stable_sort(found.ways, std::greater(), &Way::share);
    found.evidence = functions_[callee].timed_with_callers;
    return found;
}

}  // namespace luge::analysis
