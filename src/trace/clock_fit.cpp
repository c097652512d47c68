// Each clock in turn gets the line that keeps furthest from both sides: from the moments that it must follow,
// and from those that it must precede. If delays are alike in both directions, that is the true one.
#include "trace/clock_fit.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace luge::trace {
namespace {

using Real = long double;

constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
constexpr Real kMostDrift = 1e-3;  // twice what NTP may apply
constexpr Real kRoundingNs = 2;
constexpr int kSweeps = 8;
constexpr int kMostPushes = 64;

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
    // The width is concave.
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

// A line that lies below the lower convex hull lies below all.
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
                                const std::vector<bool>& placed) {
    Corridor corridor;
    for (const Links::value_type* link : links) {
        const auto [earlier, later] = link->first;
        for (auto [first, second] : link->second.pairs) {
            if (later == clock && placed[earlier])
                corridor.at_least.emplace_back(second, corrections[earlier](first));
            if (earlier == clock && placed[later])
                corridor.at_most.emplace_back(first, corrections[later](second));
        }
    }
    ClockCorrection line = corrections[clock];
    if (corridor.at_least.empty() || corridor.at_most.empty()) {
        const auto [lowest, highest] = corridor.offsets(line.rate);
        line.offset = std::clamp(line.offset, lowest + kRoundingNs, highest - kRoundingNs);
        return line;
    }
    // Messages of a short stretch say little about the rate, so it changes only for a clear gain. If they all
    // went one way first and then the other, the gain has no end.
    const Real widest = corridor.widest_rate();
    const Real width = corridor.width(line.rate);
    const bool is_unbounded = std::abs(widest - 1) > 0.999 * kMostDrift;
    if (width <= 0 || (!is_unbounded && width < corridor.width(widest) / 2)) line.rate = widest;
    const auto [lowest, highest] = corridor.offsets(line.rate);
    // Nor is there a reason to leave the wall clock's word for the middle of a wide corridor.
    const Real middle = (lowest + highest) / 2;
    if (std::abs(line.offset - middle) > (highest - lowest) / 2 - kRoundingNs || !is_unbounded)
        line.offset = middle;
    return line;
}

// Moves clocks forward until no pair is in the wrong order, which a ring of them may need. Returns the error
// that is left, and then changes nothing.
Nanos ClockFit::push_apart(std::vector<ClockCorrection>& corrections) const {
    std::vector<ClockCorrection> pushed = corrections;
    auto error_of = [](const Links::value_type& link, const std::vector<ClockCorrection>& lines) {
        Real error = -kInfinity;
        for (auto [first, second] : link.second.pairs)
            error = std::max(error, lines[link.first.first](first) - lines[link.first.second](second));
        return error;
    };
    for (size_t round = 0; round <= std::min<size_t>(corrections.size(), kMostPushes); round++) {
        bool has_moved = false;
        for (const Links::value_type& link : links_) {
            const Real error = error_of(link, pushed);
            if (error + kRoundingNs / 2 <= 0) continue;
            pushed[link.first.second].offset += error + kRoundingNs;
            has_moved = true;
        }
        if (has_moved) continue;
        corrections = std::move(pushed);
        return 0;
    }
    Real worst = 0;
    for (const Links::value_type& link : links_) worst = std::max(worst, error_of(link, corrections));
    return static_cast<Nanos>(std::min<Real>(std::ceil(worst), INT64_MAX / 2));
}

ClockFit::Result ClockFit::solve(uint32_t clocks) {
    std::vector<std::vector<const Links::value_type*>> links_of(clocks);
    for (Links::value_type& link : links_) {
        prune(link.second);
        links_of[link.first.first].push_back(&link);
        links_of[link.first.second].push_back(&link);
    }
    // Breadth first, so that errors add up over few steps.
    std::vector<ClockCorrection> corrections(clocks);
    std::vector<bool> placed(clocks);
    std::vector<uint32_t> order;
    for (uint32_t first = 0; first < clocks; first++) {
        if (placed[first]) continue;
        placed[first] = true;
        std::vector<uint32_t> reached{first};
        for (size_t next = 0; next < reached.size(); next++) {
            for (const Links::value_type* link : links_of[reached[next]]) {
                const uint32_t other = link->first.first + link->first.second - reached[next];
                if (placed[other]) continue;
                corrections[other] = refit(other, links_of[other], corrections, placed);
                placed[other] = true;
                reached.push_back(other);
            }
        }
        order.insert(order.end(), reached.begin() + 1, reached.end());
    }
    Nanos error = 0;
    for (int sweep = 0; sweep < kSweeps && (sweep < 2 || error > 0); sweep++) {
        for (uint32_t clock : order) corrections[clock] = refit(clock, links_of[clock], corrections, placed);
        error = push_apart(corrections);
    }
    return {std::move(corrections), error};
}

}  // namespace luge::trace
