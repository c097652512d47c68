// How threads and processes start one another, and wait for one another's ends.
#pragma once

#include <map>

#include "analysis/causal/child_waits.h"

namespace luge::analysis::causal {

class FamilyWaits {
public:
    explicit FamilyWaits(Dependencies& found);

    // `polled_since` is when the thread began to wait by other means, if this call only collects the result.
    void add_join(const Call& call, std::optional<Nanos> polled_since);
    // Adds a wait at the start of each track that another has started.
    void finish();

    // The points that the run cannot end without.
    std::vector<Point> ends_of_run() const;
    std::optional<trace::ProcessId> parent_of(trace::ProcessId process) const;

private:
    std::vector<Point> ends_of(const trace::ProcessInfo& process) const;
    std::optional<trace::ProcessId> latest_with_pid(int pid, uint32_t file, Nanos time) const;
    std::optional<trace::ProcessId> before_exec(const trace::ProcessInfo& process) const;
    std::optional<TrackId> starter_in(trace::ProcessId process, TrackId started) const;
    void add_child(Wait wait, trace::ProcessId child, bool is_any, bool is_polled);
    void add_starts();

    Dependencies& found_;
    const trace::Trace& trace_;
    std::vector<std::vector<TrackId>> threads_;  // by process, in the order of their starts
    std::multimap<std::pair<uint32_t, int>, trace::ProcessId> by_pid_;  // by file and id, as is the next
    std::multimap<std::pair<uint32_t, int>, TrackId> by_tid_;
    std::map<TrackId, TrackId> joiners_;
    std::map<TrackId, std::vector<Reaping>> any_child_;  // by the thread that waits
    std::map<TrackId, std::map<Nanos, Nanos>> waiting_;  // by thread: from when to when
    std::map<TrackId, Nanos> found_none_;  // when its latest look for a child that had ended found none
};

}  // namespace luge::analysis::causal
