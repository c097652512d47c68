// Gathers what a profile is made from: a trace's events, the sums of a profile-only recording, or both.
//
// The sums of a whole long trace are kept beside it, so that only the first command reads all its events.
#pragma once

#include "analysis/profile/timed_paths.h"
#include "analysis/profile/wait_habits.h"
#include "trace/index_file.h"

namespace luge::analysis {

class Measurements {
public:
    // The index lacks the addresses and the threads of samples.
    Measurements(const Selection& selection, bool needs_samples);

    // Call each of these once, in this order. The samples start empty, and must outlive the paths.
    TimedPaths read_paths(Samples& samples);
    VotesBySite count_votes(const WantedWaits& wanted);

private:
    std::optional<TimedPaths> load_index(Samples& samples);
    void keep_for_index(const TimedPaths& paths, const Samples& samples);
    void keep_selected_durations(TimedPaths& paths) const;

    const Selection& selection_;
    std::vector<NameId> own_ids_;  // each name's own id, by which the index stores it
    std::optional<trace::IndexFile> index_;
    bool has_read_events_ = false;
    VotesBySite summed_votes_;
    std::vector<std::string> blocks_for_index_;
};

}  // namespace luge::analysis
