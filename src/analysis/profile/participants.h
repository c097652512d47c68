// The ranks, processes or threads among which a profile's rows can be divided.
#pragma once

#include "analysis/selection.h"

namespace luge::analysis {

enum class Across : uint8_t { kRanks, kProcesses, kThreads };

struct Participant {
    trace::ProcessId process = 0;
    trace::TrackId track = 0;  // of a thread, its own or else one of its samples
};

struct Participants {
    // Those that the selection has, and that lived in its time range. Throws an Error if there are none, or
    // if the trace has only their joined sums.
    Participants(const Selection& selection, Across across);

    Across across;
    std::vector<Participant> list;  // by rank, or else in order of their start
    // By participant. One more has the selected tracks that belong to none, such as a device's queue.
    std::vector<std::vector<trace::TrackId>> tracks;
};

}  // namespace luge::analysis
