// Reads from single calls what sums cannot tell of a wait: whether it comes before or after its caller has
// asked anybody for something, and whether its length makes up for the time that the caller took.
#pragma once

#include <map>
#include <set>

#include "analysis/selection.h"
#include "trace/sums.h"

namespace luge::analysis {

// An iteration is a call that a thread's loop makes, such as `handle_request` or `run_one`.
struct WaitSite {
    NameId iteration = 0;
    NameId wait = 0;
    NameId caller = 0;  // the timed call nearest to the wait, which may be the iteration

    auto operator<=>(const WaitSite&) const = default;
};

// The shares are of the time of the site's waits.
struct WaitHabits {
    double paced_share = 0;    // they only let time pass until the next iteration is due
    double leading_share = 0;  // they come first in their iteration, which therefore has no work yet
    bool is_whole_iteration = false;
    bool is_on_main_thread = false;
    bool reads_files = false;
};

WaitHabits habits_from(const trace::WaitVotes& votes);

// Pairs of an iteration and a wait.
using WantedWaits = std::set<std::pair<NameId, NameId>>;
using VotesBySite = std::map<WaitSite, trace::WaitVotes>;

// Reads the selection's blocks, unless no wait is wanted.
std::map<trace::TrackId, VotesBySite> count_wait_votes(const Selection& selection, const WantedWaits& wanted);

}  // namespace luge::analysis
