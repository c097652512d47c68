// Chooses which ended threads and processes of a profile-only recording get their sums joined.
//
// Otherwise a build, or a server with a thread for each request, would grow without end. Only those are
// joined that no filter by name or rank can tell apart.
#pragma once

#include <set>

#include "analysis/profile/timed_paths.h"

namespace luge::analysis {

struct MergedTrack {
    std::vector<trace::TrackId> members;  // the first one's description stays
    trace::ProcessId process = 0;
    int tid = 0;
    TrackTraits traits;
    uint64_t others = 0;  // how many tracks it stands for besides itself, with those of earlier merges
};

struct TrackMerging {
    std::vector<MergedTrack> tracks;                 // every track is a member of one
    std::map<trace::ProcessId, uint64_t> processes;  // those that stay, and how many others each stands for
};

// `is_over` is by track. The processes in `kept_apart` are joined with no other.
TrackMerging choose_merging(const trace::Trace& trace, const PathReader& reader,
                            const std::vector<bool>& is_over, const std::set<trace::ProcessId>& kept_apart);

}  // namespace luge::analysis
