// Writes one thread's exact counts of the calls that were not timed.
//
// Most are in the counters that the thread keeps in its buffer. The rest arrive as entry records of a demoted
// function, from a thread that has no counters yet or was just in the function's old probe.
#pragma once

#include "recorder/drain/ring_reader.h"
#include "recorder/drain/thread_track.h"

namespace luge::recorder {

class CallCounts {
public:
    CallCounts(ThreadTrack& track, ThreadBuffer& buffer, const RingReader& ring)
        : track_(track), buffer_(buffer), ring_(ring) {}

    void start() { written_until_ = track_.time(); }
    // For an entry record of the function that has this counter.
    void add_entry(uint32_t counter);
    bool has_unwritten_entries() const { return !entries_.empty(); }
    // A write gives the trace the calls since the last one: only the entry records, or the counters too.
    void write_entries() { write(false); }
    void write_all() { write(true); }
    // Notes the last counted function in the track. Counted calls leave no frames, so nothing else tells
    // where among them a thread crashed or hangs.
    void describe_last_counted();

    // Empty unless the thread has counters.
    std::span<channel::Counter> counters() const;
    channel::LastCounted last_counted() const { return ring_.last_counted(); }
    uint64_t written_calls() const { return written_calls_; }
    void restart() { written_calls_ = 0; }

    // The counters change while the rest of a thread stands still, so they have a journal entry of their own.
    void save_counters(Journal& journal);
    void restore_counters(const Journal::Entries& journal);
    void journal_fields(auto& archive) { archive(written_until_); }

private:
    void write(bool reads_counters);

    ThreadTrack& track_;
    ThreadBuffer& buffer_;
    const RingReader& ring_;
    std::vector<uint64_t> entries_;           // by counter
    std::vector<uint64_t> counters_written_;  // what each held when it was last read
    bool are_counters_unsaved_ = false;
    trace::Nanos written_until_ = 0;
    uint64_t written_calls_ = 0;
    // The counter of the last entry record, and the track's time then.
    std::optional<std::pair<uint32_t, trace::Nanos>> last_entry_;
};

}  // namespace luge::recorder
