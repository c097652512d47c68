// Each clock in turn gets the line that keeps furthest from both sides: from the moments that it must follow,
// and from those that it must precede. If delays are alike in both directions, that line is the true one.
#include "trace/clock_fit.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "trace/inequalities.h"

namespace luge::trace {
namespace {

using Real = long double;

constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
constexpr Real kMostDrift = 1e-3;  // twice what NTP may apply
constexpr Real kRoundingNs = 2;
constexpr double kMarginNs = 100;  // less than any message between hosts takes
constexpr int kSweeps = 2;

// What a line must pass between: a time of the clock, and a bound on the common time then.
struct Corridor {
    std::vector<std::pair<Real, Real>> at_least;
    std::vector<std::pair<Real, Real>> at_most;

    // The lowest and the highest offset that go with that rate.
    std::pair<Real, Real> offsets(Real rate) const {
        std::pair<Real, Real> found(-kInfinity, kInfinity);
        for (auto [own, common] : at_least) found.first = std::max(found.first, common - rate * own);
        for (auto [own, common] : at_most) found.second = std::min(found.second, common - rate * own);
        return found;
    }
    Real width(Real rate) const {
        const auto [lowest, highest] = offsets(rate);
        return highest - lowest;
    }
    // The corridor's width is concave in the rate, so it has a single maximum.
    Real widest_rate() const {
        Real low = 1 - kMostDrift;
        Real high = 1 + kMostDrift;
        while (high - low > 1e-13) {
            const Real third = (high - low) / 3;
            if (width(low + third) < width(high - third))
                low += third;
            else
                high -= third;
        }
        return low;
    }
};

}  // namespace

void ClockFit::add(Moment earlier, Moment later) {
    constexpr size_t kLeastUnpruned = 16;
    if (earlier.clock == later.clock) return;
    Link& link = links_[{earlier.clock, later.clock}];
    link.pairs.emplace_back(earlier.time, later.time);
    if (link.pairs.size() > 2 * link.kept + kLeastUnpruned) prune(link);
}

// A line that lies below the lower convex hull lies below all pairs, so only the hull is kept.
void ClockFit::prune(Link& link) {
    std::vector<Pair>& pairs = link.pairs;
    std::ranges::sort(pairs);
    auto bends_up = [](Pair a, Pair b, Pair c) {
        return __int128_t{b.first - a.first} * (c.second - a.second) >
               __int128_t{b.second - a.second} * (c.first - a.first);
    };
    size_t kept = 0;
    for (const Pair& pair : pairs) {
        if (kept > 0 && pairs[kept - 1].first == pair.first) continue;
        while (kept >= 2 && !bends_up(pairs[kept - 2], pairs[kept - 1], pair)) kept--;
        pairs[kept++] = pair;
    }
    pairs.resize(link.kept = kept);
}

ClockCorrection ClockFit::refit(uint32_t clock, const std::vector<const Links::value_type*>& links,
                                const std::vector<ClockCorrection>& corrections,
                                const std::vector<bool>& is_fitted) {
    Corridor corridor;
    for (const Links::value_type* link : links) {
        const auto [earlier, later] = link->first;
        for (auto [first, second] : link->second.pairs) {
            if (later == clock && is_fitted[earlier])
                corridor.at_least.emplace_back(second, corrections[earlier](first));
            if (earlier == clock && is_fitted[later])
                corridor.at_most.emplace_back(first, corrections[later](second));
        }
    }
    ClockCorrection line = corrections[clock];
    if (corridor.at_least.empty() || corridor.at_most.empty()) {
        const auto [lowest, highest] = corridor.offsets(line.rate);
        line.offset = std::clamp(line.offset, lowest + kRoundingNs, highest - kRoundingNs);
        return line;
    }
    // Messages of a short interval say little about the rate, so it changes only for a clear gain. If they
    // all went one way first and then the other, the gain has no end.
    const Real widest = corridor.widest_rate();
    const Real width = corridor.width(line.rate);
    const bool is_unbounded = std::abs(widest - 1) > 0.999 * kMostDrift;
    if (width <= 0 || (!is_unbounded && width < corridor.width(widest) / 2)) line.rate = widest;
    const auto [lowest, highest] = corridor.offsets(line.rate);
    // In a corridor of unbounded width the middle says nothing, so the wall clock's offset stays if it fits.
    const Real middle = (lowest + highest) / 2;
    if (std::abs(line.offset - middle) > (highest - lowest) / 2 - kRoundingNs || !is_unbounded)
        line.offset = middle;
    return line;
}

// Moves all the given clocks at once, which a ring of them needs. The unknowns of each are how far it moves
// in the middle of its moments, and how much further at the last.
void ClockFit::move_together(const std::vector<uint32_t>& clocks,
                             std::vector<ClockCorrection>& corrections) const {
    struct Extent {
        Real first = kInfinity;
        Real last = -kInfinity;
        bool moves = false;

        Real middle() const { return (first + last) / 2; }
        Real half() const { return (last - first) / 2 + 1; }
    };
    std::vector<Extent> extents(corrections.size());
    auto for_each_pair = [&](auto visit) {
        for (const auto& [ends, link] : links_)
            for (auto [first, second] : link.pairs)
                visit(Moment{ends.first, first}, Moment{ends.second, second});
    };
    for_each_pair([&](Moment earlier, Moment later) {
        for (const auto [clock, time] : {earlier, later}) {
            extents[clock].first = std::min<Real>(extents[clock].first, time);
            extents[clock].last = std::max<Real>(extents[clock].last, time);
        }
    });
    std::vector<Inequality> all;
    for (const uint32_t clock : clocks) {
        extents[clock].moves = true;
        for (const double side : {-1, 1}) {
            const Real room = (kMostDrift + side * (corrections[clock].rate - 1)) * extents[clock].half();
            all.push_back({static_cast<double>(room), {{{2 * clock + 1, side}}}});
        }
    }
    for_each_pair([&](Moment earlier, Moment later) {
        const Real gap = corrections[later.clock](later.time) - corrections[earlier.clock](earlier.time);
        Inequality& pair = all.emplace_back(Inequality{static_cast<double>(gap - kRoundingNs)});
        size_t term = 0;
        for (const auto& [moment, sign] : {std::pair(earlier, -1.0), std::pair(later, 1.0)}) {
            const Extent& extent = extents[moment.clock];
            if (!extent.moves) continue;
            pair.terms[term++] = {2 * moment.clock, sign};
            pair.terms[term++] = {
                2 * moment.clock + 1,
                sign * static_cast<double>((moment.time - extent.middle()) / extent.half())};
        }
    });
    const std::vector<double> moves = solve_inequalities(all, 2 * corrections.size(), kMarginNs);
    for (const size_t clock : clocks) {
        ClockCorrection& line = corrections[clock];
        const Real middle = extents[clock].middle();
        const Real moved = line(middle) + moves[2 * clock];
        line.rate = std::clamp(line.rate + moves[2 * clock + 1] / extents[clock].half(), 1 - kMostDrift,
                               1 + kMostDrift);
        line.offset = moved - line.rate * middle;
    }
}

Nanos ClockFit::worst_error(const std::vector<ClockCorrection>& corrections) const {
    Real worst = 0;
    for (const auto& [ends, link] : links_) {
        for (auto [first, second] : link.pairs)
            worst = std::max(worst, corrections[ends.first](first) - corrections[ends.second](second));
    }
    return static_cast<Nanos>(std::min<Real>(std::ceil(worst), INT64_MAX / 2));
}

// Gives each clock a first line, and returns the clocks in that order, without those that the others refer
// to. Breadth first, so that errors add up over few steps. But a clock that is bounded on one side alone may
// be off by any amount, and would mislead those after it, so it waits until there is no other.
std::vector<uint32_t> ClockFit::fit_in_turn(const LinksByClock& links_of,
                                            std::vector<ClockCorrection>& corrections) {
    enum Sides : uint8_t { kAfter = 1, kBefore = 2, kBoth = 3 };
    std::vector<uint8_t> bounded(links_of.size());
    std::vector<bool> is_fitted(links_of.size());
    std::vector<uint32_t> order;
    std::deque<uint32_t> on_both_sides;
    std::deque<uint32_t> on_one_side;
    auto settle = [&](uint32_t clock) {
        is_fitted[clock] = true;
        for (const Links::value_type* link : links_of[clock]) {
            const auto [earlier, later] = link->first;
            const uint32_t other = earlier == clock ? later : earlier;
            const uint8_t before = bounded[other];
            bounded[other] |= earlier == clock ? kAfter : kBefore;
            if (bounded[other] != before)
                (bounded[other] == kBoth ? on_both_sides : on_one_side).push_back(other);
        }
    };
    for (uint32_t first = 0; first < links_of.size(); first++) {
        if (!is_fitted[first]) settle(first);
        while (!on_both_sides.empty() || !on_one_side.empty()) {
            std::deque<uint32_t>& queue = on_both_sides.empty() ? on_one_side : on_both_sides;
            const uint32_t clock = queue.front();
            queue.pop_front();
            if (is_fitted[clock]) continue;
            corrections[clock] = refit(clock, links_of[clock], corrections, is_fitted);
            order.push_back(clock);
            settle(clock);
        }
    }
    return order;
}

ClockFit::Result ClockFit::solve(uint32_t clocks) {
    LinksByClock links_of(clocks);
    for (Links::value_type& link : links_) {
        prune(link.second);
        links_of[link.first.first].push_back(&link);
        links_of[link.first.second].push_back(&link);
    }
    std::vector<ClockCorrection> corrections(clocks);
    const std::vector<uint32_t> order = fit_in_turn(links_of, corrections);
    Result best{corrections, worst_error(corrections)};
    if (best.worst_error > 0) move_together(order, corrections);
    const std::vector<bool> all(clocks, true);
    for (int sweep = 0; sweep <= kSweeps; sweep++) {
        if (const Nanos error = worst_error(corrections); error <= best.worst_error)
            best = {corrections, error};
        if (sweep == kSweeps) break;
        for (uint32_t clock : order) corrections[clock] = refit(clock, links_of[clock], corrections, all);
    }
    return best;
}

}  // namespace luge::trace
