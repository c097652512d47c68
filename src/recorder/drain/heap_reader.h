// Reads one thread's messages about the heap, and writes them as blocks of heap events.
#pragma once

#include "channel/heap.h"
#include "recorder/drain/thread_track.h"
#include "trace/heap/events.h"

namespace luge::recorder {

class HeapReader {
public:
    explicit HeapReader(ThreadTrack& track) : track_(track) {}

    // Returns false if the message makes no sense.
    bool read(std::string_view message, uint64_t ticks, trace::Nanos time);
    bool has_pending() const { return !events_.empty(); }
    // Ends the block.
    void write_out();
    void journal_fields(auto& archive) { archive(path_); }

private:
    struct Known {
        uint64_t site = 0;
        trace::PathId parent = 0;
        trace::PathId path = 0;
    };

    std::optional<trace::PathId> follow_path(uint16_t kept, std::string_view frames);
    trace::PathId child(trace::PathId parent, channel::CallSite site);

    ThreadTrack& track_;
    std::vector<trace::PathId> path_;  // the thread's latest, at each of its frames
    // The paths that it has used lately, which spares most visits to the table that all threads share.
    std::vector<Known> known_;
    size_t misses_ = 0;
    std::vector<trace::HeapEvent> events_;
    int64_t ticks_ = 0;
    trace::Nanos from_ = 0;
    trace::Nanos to_ = 0;
};

}  // namespace luge::recorder
