// Tracks of one type that belong to a process and to none of its threads, kept in step with the journal.
#pragma once

#include <functional>
#include <map>

#include "recorder/drain/thread_track.h"

namespace luge::recorder {

struct Lane {
    trace::Track track;
    trace::TrackWriter writer;
    uint32_t process_key;
    uint64_t open_range = 0;  // on a lane of ranges: the id of the one that is open
    uint64_t busy_until = 0;  // on a lane of a queue: the end of its last operation, by the program's clock
    bool has_changed = false;
};

class Lanes {
public:
    using Restored = std::function<void(std::shared_ptr<TracedProcess>, Lane&)>;

    Lanes(DrainContext& context, trace::Track::Type type, Journal::Topic topic)
        : context_(context), type_(type), topic_(topic) {}

    // The reference stays valid until the lane is retired.
    Lane& add(const TracedProcess& process, std::string name);
    Lane& at(trace::TrackId id) { return lanes_.at(id); }
    void change(Lane& lane, auto write) {
        const uint64_t blocks = lane.writer.blocks();
        write(lane.writer);
        must_be_saved_ |= lane.writer.blocks() != blocks;
        if (!std::exchange(lane.has_changed, true)) changed_.push_back(lane.track.id);
    }
    // Removes the lane, and leaves its open call unfinished.
    void retire(Lane& lane, trace::Nanos end, bool recording_ends);

    // Whether the file has moved on from what the journal says.
    bool must_be_saved() const { return must_be_saved_; }
    // The threads whose messages have changed a lane since the last save must be saved in the same commit.
    void save(Journal& journal);
    // Throws an Error.
    void restore(const Journal::Entries& journal, const ProcessFinder& find_process,
                 const Restored& restored);

private:
    Lane& add(const TracedProcess& process, std::string name, trace::TrackId id);

    DrainContext& context_;
    const trace::Track::Type type_;
    const Journal::Topic topic_;
    std::map<trace::TrackId, Lane> lanes_;
    std::vector<trace::TrackId> changed_;  // or retired
    bool must_be_saved_ = false;
};

// The time at which the process's lanes end, or nothing if it is too early to retire them.
std::optional<trace::Nanos> end_of_lanes(const TracedProcess& process, trace::Nanos now, bool recording_ends);

}  // namespace luge::recorder
