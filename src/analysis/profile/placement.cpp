#include "analysis/profile/placement.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace luge::analysis {
namespace {

// With fewer samples, a path is also given a share of each place that its parent has.
constexpr uint64_t kSamplesForOwnPlaces = 8;
// A way that this many samples or calls agree on is beyond doubt.
constexpr uint64_t kConclusive = 100;
// Each place is a node, and a compiler has millions of paths. So only about this many are handed down from
// parents, half of them evenly and half by the number of calls.
constexpr double kSparePlaces = 200'000;
constexpr double kMostPlacesOfOne = 64;

double squared(double value) { return value * value; }

// By timed node, or 0 if neither it nor a path below it has calls or time: a block may reach beyond the
// filter's time range. A counted caller has the calls of its most frequent callee.
std::vector<double> calls_to_place(const TimedPaths& paths) {
    std::vector<double> calls(paths.tree.size());
    for (NodeId id = 1; id < paths.tree.size(); id++)
        calls[id] = static_cast<double>(
            std::max<uint64_t>(paths.tree[id].calls, paths.tree[id].total_ns > 0 ? 1 : 0));
    for (const auto& [id, extra] : paths.extras) calls[id] += static_cast<double>(extra.counted_calls);
    for (NodeId id = paths.tree.size(); id-- > 1;) {
        const NodeId parent = paths.tree[id].parent;
        calls[parent] =
            std::max(calls[parent], paths.is_counted_caller(parent) ? calls[id] : std::min(calls[id], 1.0));
    }
    return calls;
}

}  // namespace

void spread_calls(uint64_t calls, std::span<const Place> places, CallTree& tree, uint64_t CallSums::*sum) {
    double all = 0;
    for (const Place& place : places) all += place.share;
    const double for_share = static_cast<double>(calls) / all;
    double exact = 0;
    uint64_t given = 0;
    for (const Place& place : places) {
        exact += place.share * for_share;
        const uint64_t until =
            &place == &places.back() ? calls : std::min(static_cast<uint64_t>(std::round(exact)), calls);
        CallSums& sums = tree[place.node].sums;
        sums.calls += until - given;
        if (sum != nullptr) sums.*sum += until - given;
        sums.calls_variance += static_cast<float>(place.variance * squared(for_share));
        given = until;
    }
}

// Finds the places of one timed node, once its parent has its own.
class Placement::Finder {
public:
    Finder(Placement& placement, std::span<const SampleGroup> groups, HiddenCallers hidden)
        : placement_(placement),
          paths_(placement.paths_),
          sampled_(paths_, placement.samples_, groups, placement.untimed_mark_),
          hidden_(std::move(hidden)),
          calls_(calls_to_place(paths_)),
          all_calls_(std::reduce(calls_.begin(), calls_.end())),
          nodes_of_routes_(sampled_.routes().size(), kUnplaced) {}

    std::span<const Place> find(NodeId id) {
        places_.clear();
        if (calls_[id] == 0 || paths_.is_top(id)) return {&places_.emplace_back(), 1};
        id_ = id;
        name_ = placed_name(paths_, id, placement_.untimed_mark_);
        above_ = placement_.places_of(paths_.tree[id].parent);
        const std::span<const SampledWays::Vote> votes = sampled_.votes_for(id);
        uint64_t samples = 0;
        for (const SampledWays::Vote& vote : votes) samples += vote.samples;

        // What is handed down counts as one more sample.
        const double handed_down = samples < kSamplesForOwnPlaces ? 1 / static_cast<double>(samples + 1) : 0;
        add_voted(votes, 1 - handed_down);
        const bool is_open = hidden_.may_lie_above(id);
        const HiddenCallers::Guess& guess = is_open && samples < kConclusive ? hidden_.above(id) : direct_;
        const double dropped = samples == 0      ? hand_down(guess.ways, 1)
                               : handed_down > 0 ? hand_down(sampled_.ways_of(votes), handed_down)
                                                 : 0;
        if (places_.size() > 1) std::ranges::stable_sort(places_, std::greater(), &Place::share);

        double variance =
            (samples == 0 ? squared(dropped) : 0) + (above_.size() == 1 ? above_.front().variance : 0);
        if (above_.size() > 1 || places_.size() > 1)
            variance += doubt(samples);
        else if (is_open)
            variance += doubt(samples + (guess.ways.size() == 1 ? guess.evidence : 0));
        if (places_.size() > 1 && samples > 0) variance += skew_by_durations();
        for (Place& place : places_) {
            const double share = std::min(place.share / (1 - dropped), 1.0);
            place.share = static_cast<float>(share);
            place.variance =
                static_cast<float>(variance + share * (1 - share) / static_cast<double>(samples + 1));
        }
        return places_;
    }

private:
    static constexpr NodeId kUnplaced = UINT32_MAX;

    void add(NodeId caller, double share) {
        const NodeId node = placement_.tree_.child(caller, name_);
        const auto same = std::ranges::find(places_, node, &Place::node);
        (same != places_.end() ? *same : places_.emplace_back(node, 0)).share += static_cast<float>(share);
    }

    void add_voted(std::span<const SampledWays::Vote> votes, double share) {
        double all = 0;
        for (const SampledWays::Vote& vote : votes) all += vote.weight;
        for (const SampledWays::Vote& vote : votes) add(node_of_route(vote.route), share * vote.weight / all);
    }

    NodeId node_of_route(NodeId route) {
        const auto& routes = sampled_.routes();
        std::vector<NodeId> unplaced;
        for (; nodes_of_routes_[route] == kUnplaced && routes[route].parent != routes.kRoot;
             route = routes[route].parent)
            unplaced.push_back(route);
        NodeId node = nodes_of_routes_[route] != kUnplaced ? nodes_of_routes_[route]
                                                           : placement_.of_path(routes[route].name);
        for (; !unplaced.empty(); unplaced.pop_back())
            node = nodes_of_routes_[unplaced.back()] =
                placement_.tree_.child(node, routes[unplaced.back()].name);
        return node;
    }

    // Takes each way from each of the parent's places, as far as there is room and that would give a call.
    // Returns the share that is left over.
    double hand_down(std::span<const Way> ways, double share) {
        const double spare =
            kSparePlaces / 2 * (1 / static_cast<double>(calls_.size()) + calls_[id_] / all_calls_);
        const auto room = static_cast<size_t>(std::clamp(spare, 1.0, kMostPlacesOfOne));
        pairs_.clear();
        for (const Place& place : above_.first(std::min(room, above_.size())))
            for (const Way& way : ways.first(std::min(room, ways.size())))
                pairs_.push_back({share * place.share * way.share, place.node, &way});
        if (pairs_.size() > 1) std::ranges::stable_sort(pairs_, std::greater(), &Pair::share);
        size_t taken = 0;
        for (auto [part, caller, way] : pairs_) {
            if (taken == room || (!places_.empty() && part * calls_[id_] < 0.5)) break;
            for (NameId name : way->callers) caller = placement_.untimed(caller, name);
            add(caller, part);
            share -= part;
            taken++;
        }
        return taken == above_.size() * ways.size() ? 0 : std::clamp(share, 0.0, 0.999);
    }

    // The variance for the chance that the calls have a place which that much evidence has missed.
    double doubt(uint64_t evidence) const {
        const bool is_seen_whole = evidence > 0 && calls_[id_] < 2;
        return is_seen_whole || evidence >= kConclusive ? 0
                                                        : squared(0.5 / static_cast<double>(evidence + 1));
    }

    // Samples give shares of time. Those of calls differ by at most half the durations' relative deviation.
    double skew_by_durations() const {
        const Distribution& durations = paths_.durations[paths_.name(id_)].all;
        const bool are_known = durations.count() > 0 && durations.sum() > 0;
        return squared(std::min(are_known ? durations.deviation() / durations.mean() : 1, 1.0) / 4);
    }

    struct Pair {
        double share;
        NodeId caller;
        const Way* way;
    };

    Placement& placement_;
    const TimedPaths& paths_;
    const SampledWays sampled_;
    HiddenCallers hidden_;
    const HiddenCallers::Guess direct_{std::vector<Way>(1)};
    const std::vector<double> calls_;
    const double all_calls_;
    std::vector<NodeId> nodes_of_routes_;

    // Of the node that is being placed.
    NodeId id_ = 0;
    NameId name_ = 0;
    std::span<const Place> above_;
    std::vector<Pair> pairs_;
    std::vector<Place> places_;
};

Placement::Placement(const TimedPaths& paths, const Samples& samples, std::span<const SampleGroup> groups,
                     HiddenCallers hidden, bool hides_untimed, CallTree& tree)
    : paths_(paths), samples_(samples), untimed_mark_(hides_untimed ? kTooShort : 0), tree_(tree) {
    Finder finder(*this, groups, std::move(hidden));
    tree_.reserve(paths.tree.size() + paths.tree.size() / 8 + groups.size());
    for (NodeId id = 1; id < paths.tree.size(); id++) places_.add(finder.find(id));
}

Spot Placement::of_sample(const SampleGroup& group) {
    const KnownPath path(paths_, samples_, group);
    Spot spot{of_path(path.start), path.steps.empty() || path.steps.back().is_timed};
    auto timed = path.timed.begin();
    for (const Samples::Step& step : path.steps) {
        const bool is_timed = step.is_timed && !paths_.is_counted_caller(*timed);
        spot.node = is_timed ? tree_.child(spot.node, placed_name(paths_, *timed, untimed_mark_))
                             : untimed(spot.node, step.name);
        if (!is_timed) spot.untimed.push_back(spot.node);
        timed += step.is_timed ? 1 : 0;
    }
    return spot;
}

}  // namespace luge::analysis
