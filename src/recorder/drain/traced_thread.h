// All that the recorder knows of one thread. Each part reads one sort of record, and all write to one track.
#pragma once

#include "recorder/drain/heap_reader.h"
#include "recorder/drain/label_reader.h"
#include "recorder/drain/library_call_reader.h"
#include "recorder/drain/thread_stacks.h"

namespace luge::recorder {

struct TracedThread {
    TracedThread(ThreadBuffer& own_buffer, const RingReader& ring, DrainContext& context)
        : buffer(own_buffer), track(context), counts(track, buffer, ring) {}
    TracedThread(const TracedThread&) = delete;
    TracedThread& operator=(const TracedThread&) = delete;

    // Must come before any other method.
    void start(std::shared_ptr<TracedProcess> process, trace::Track description,
               const channel::ThreadStart& start);
    // Writes out what has been gathered, so that the trace can be read while it grows.
    void flush();
    void finish(trace::Nanos time, bool is_last_of_process);

    // For the journal. Saving ends the track's block, and restoring starts the thread or throws an Error.
    void save(Packer& packer);
    void restore(Unpacker& unpacker, const ProcessFinder& find_process);

    ThreadBuffer& buffer;
    uint64_t handle = 0;  // its pthread_t
    ThreadTrack track;
    ThreadStacks stacks{track};
    CallCounts counts;
    LabelReader labels{track};
    LibraryCallReader library_calls{track, counts};
    HeapReader heap{track};
};

// The threads that have started and are not finished, in the order of their starts.
using Threads = std::span<TracedThread* const>;

}  // namespace luge::recorder
