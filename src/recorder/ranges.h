// Ranges may overlap and end on any thread, so each is a call on a track that it has to itself while it is
// open. A process has as many such tracks as it ever had open ranges.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "recorder/thread_drain.h"

namespace luge::recorder {

class Ranges {
public:
    explicit Ranges(DrainContext& context) : context_(context) {}

    // These must come in order of time. A stop of a range that is not open does nothing.
    void start(const ThreadDrain& thread, uint64_t range, trace::NameId name, trace::Nanos time);
    void stop(const ThreadDrain& thread, uint64_t range, trace::Nanos time);
    // Leaves the open ranges of the processes that have ended unfinished; or of all.
    void retire_ended(trace::Nanos time, bool all = false);

    // Whether the file has moved on from what the journal says.
    bool must_be_saved() const { return must_be_saved_; }
    // The threads that have started or stopped a range since the last time must be saved in the same commit.
    void save(Journal& journal);
    // Throws an Error.
    void restore(const Journal::Entries& journal, const ProcessFinder& find_process);

    uint64_t count() const { return count_; }

private:
    struct Lane {
        trace::Track track;
        trace::TrackWriter writer;
        uint32_t process_key;
        uint64_t range = 0;  // the open one
        bool has_changed = false;
    };
    struct Lanes {
        std::shared_ptr<TracedProcess> process;
        std::map<trace::TrackId, Lane> all;
        std::set<trace::TrackId> free;
        std::unordered_map<uint64_t, trace::TrackId> by_range;
    };

    Lane& add_lane(Lanes& lanes, trace::TrackId id);
    template <typename Write>
    void change(Lane& lane, Write write);

    DrainContext& context_;
    std::map<trace::ProcessId, Lanes> processes_;
    std::vector<Lane*> changed_;
    std::vector<trace::TrackId> retired_;
    bool must_be_saved_ = false;
    uint64_t count_ = 0;
};

}  // namespace luge::recorder
