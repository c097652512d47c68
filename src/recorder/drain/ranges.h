// Ranges may overlap and end on any thread, so each is a call on a track that it has to itself while it is
// open. A process has as many such tracks as it ever had open ranges.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "recorder/drain/lanes.h"

namespace luge::recorder {

class Ranges {
public:
    explicit Ranges(DrainContext& context)
        : lanes_(context, trace::Track::Type::kRanges, Journal::Topic::kRange) {}

    // Starts and stops must come in order of time. A start within an open range nests, and a stop of a range
    // that is not open does nothing.
    void start(const ThreadTrack& thread, uint64_t range, trace::NameId name, trace::Nanos time);
    void stop(const ThreadTrack& thread, uint64_t range, trace::Nanos time);
    // Retires the lanes of the processes that have ended, or of all, and leaves their open ranges unfinished.
    void retire_ended(trace::Nanos time, bool all = false);

    // Where finished ranges are reported, or null.
    void set_meter(CallMeter* meter) { meter_ = meter; }

    // For the journal; see Lanes.
    bool must_be_saved() const { return lanes_.must_be_saved(); }
    void save(Journal& journal) { lanes_.save(journal); }
    void restore(const Journal::Entries& journal, const ProcessFinder& find_process);

    uint64_t count() const { return count_; }

private:
    struct OfProcess {
        std::shared_ptr<TracedProcess> process;
        std::set<trace::TrackId> free;
        std::unordered_map<uint64_t, trace::TrackId> by_range;
    };

    Lanes lanes_;
    CallMeter* meter_ = nullptr;
    std::map<trace::ProcessId, OfProcess> processes_;
    uint64_t count_ = 0;
};

}  // namespace luge::recorder
