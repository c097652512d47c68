// Which threads were waiting for which at the end, and which of them wait for each other.
#pragma once

#include "analysis/last_moments.h"

namespace luge::analysis {

struct OpenWait {
    const trace::TrackInfo* thread = nullptr;
    std::string object;             // such as `mutex cache_lock`; empty if it waits for a thread to end
    std::optional<int> awaited_id;  // of the thread that it waits for
    const trace::TrackInfo* awaited = nullptr;  // that thread, if the trace has it
};

struct OpenWaits {
    std::vector<OpenWait> waits;
    // Indexes of waits. Each waits for the next one's thread, and the last for the first.
    std::vector<std::vector<size_t>> deadlocks;
};

OpenWaits find_open_waits(const Selection& selection, std::span<const ThreadEnd> threads);

}  // namespace luge::analysis
