// Keeps one thread's entry in the journal in step with the trace, and takes it up again in a salvage.
//
// A thread's segments stay in the channel until their events are in the file and the journal says so.
#pragma once

#include "recorder/drain/traced_thread.h"

namespace luge::recorder {

class ThreadCheckpoint {
public:
    ThreadCheckpoint(TracedThread& thread, RingReader& ring) : thread_(thread), ring_(ring) {}

    // Ends the track's block if the thread needs its segments back.
    void end_block_if_due();
    bool is_due();
    // A message of the thread has changed a track that it shares with others, and must be saved with that.
    void note_lane_change() { has_changed_lanes_ = true; }
    bool has_changed_lanes() const { return has_changed_lanes_; }

    void save(Journal& journal, bool saves_lanes);
    void save_as_finished(Journal& journal) const;
    void release_saved_segments() const { ring_.release(saved_sequence_); }

    // The buffer of a thread that the journal knows of.
    static channel::BufferLocation saved_buffer(const std::string& entry);
    // Returns false if the thread was finished. Throws an Error if the entries make no sense.
    bool restore(const Journal::Entries& journal, const ProcessFinder& find_process);

private:
    TracedThread& thread_;
    RingReader& ring_;
    uint32_t saved_sequence_ = 0;
    uint64_t saved_blocks_ = 0;
    bool has_changed_lanes_ = false;
};

}  // namespace luge::recorder
