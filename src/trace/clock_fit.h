// Puts several clocks on one, from pairs of moments of which one is known to come before the other.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "trace/model.h"

namespace luge::trace {

// Takes a clock's time to the common one.
struct ClockCorrection {
    long double offset = 0;
    long double rate = 1;

    long double operator()(long double time) const { return offset + rate * time; }
};

class ClockFit {
public:
    struct Moment {
        uint32_t clock = 0;
        Nanos time = 0;
    };
    struct Result {
        std::vector<ClockCorrection> corrections;
        Nanos worst_error = 0;  // by which a later moment still comes first
    };

    // Memory follows the pairs of clocks, and not the moments.
    void add(Moment earlier, Moment later);
    // The first clock stays as it is, and so does any that has no reason to move.
    Result solve(uint32_t clocks);

private:
    using Pair = std::pair<Nanos, Nanos>;  // the earlier time, and the later one on its own clock
    struct Link {
        std::vector<Pair> pairs;
        size_t kept = 0;  // by the last pruning
    };
    using Links = std::map<std::pair<uint32_t, uint32_t>, Link>;  // by the earlier clock and the later

    using LinksByClock = std::vector<std::vector<const Links::value_type*>>;

    static void prune(Link& link);
    static std::vector<uint32_t> fit_in_turn(const LinksByClock& links_of,
                                             std::vector<ClockCorrection>& corrections);
    static ClockCorrection refit(uint32_t clock, const std::vector<const Links::value_type*>& links,
                                 const std::vector<ClockCorrection>& corrections,
                                 const std::vector<bool>& is_fitted);
    void move_together(const std::vector<uint32_t>& clocks, std::vector<ClockCorrection>& corrections) const;
    Nanos worst_error(const std::vector<ClockCorrection>& corrections) const;

    Links links_;
};

}  // namespace luge::trace
