// How the rows of a profile divide among the ranks, processes or threads that it sums up.
//
// A profile for each of them would cost too much where they are thousands, and would not add up to the whole,
// since samples are pooled. So there is one profile. Its nodes are marked, and whatever is summed from them
// knows its origins. A second pass measures each participant on those nodes, and divides the rows in that
// proportion. Only the extremes are kept, so memory does not grow with the participants.
#pragma once

#include "analysis/profile/participant_meter.h"
#include "analysis/profile/participants.h"

namespace luge::analysis {

// Of one figure of a row. A participant without the row counts as 0.
struct Spread {
    double min = 0;
    double mean = 0;
    double max = 0;
    uint32_t min_at = 0;  // these three are indexes of participants
    uint32_t max_at = 0;
    std::optional<uint32_t> outlier;  // the one farthest from the mean, if that is notable and no chance
    double unit_error = 0;            // the error of a participant's figure, over that figure's square root
};

// Nothing where no measurement tells whose the figure is.
struct RowSpread {
    std::optional<Spread> self_ns;
    std::optional<Spread> total_ns;
    std::optional<Spread> calls;
};

class Breakdown {
public:
    Breakdown(const Selection& selection, Across across)
        : selection_(selection), participants_(selection, across) {}

    const Participants& participants() const { return participants_; }

    // For build_profile(): the first once all time is attributed, and the second once idle time is known.
    void keep(Samples&& samples, TimedPaths&& paths, std::span<const SampleGroup> groups,
              Placement& placement);
    void mark_origins(CallTree& tree);

    // The rows are any sums of that profile's nodes. `lack_idle_time` says that it was taken out of them.
    std::vector<RowSpread> spread(std::span<const CallSums* const> rows, bool lack_idle_time = false);

private:
    const Selection& selection_;
    const Participants participants_;
    std::unique_ptr<ProfileMap> map_;
};

}  // namespace luge::analysis
