// Chooses what a flight recorder's window keeps of each track. It sees only sizes and times.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "trace/model.h"

namespace luge::trace {

// What a file has of one track. A process without a track is a history without pieces.
struct History {
    // A block of counts, or one of events with its call ends.
    struct Piece {
        uint64_t bytes = 0;
        Nanos to = 0;
    };
    // The call that a snapshot is for.
    struct Call {
        Nanos start = 0;
        Nanos end = 0;
    };

    std::vector<Piece> pieces;  // newest first, except for `latest_events`
    size_t latest_events = 0;   // so many pieces come first because they hold its last calls and open frames
    uint64_t description_bytes = 0;
    bool live = false;
    Nanos alive_until = 0;
    std::optional<Call> wanted;
};

// How many of a history's first pieces stay, or nothing if even its description goes. A live one never goes.
using Kept = std::optional<size_t>;

// Shares the bytes equally, and gives what a quiet track leaves to the busy ones. Only the descriptions of
// live tracks and the end of a wanted call can take it beyond the budget.
std::vector<Kept> choose_by_size(std::span<const History> histories, uint64_t budget);

// Keeps what is as new as the cutoff, and the latest events of each track that was alive then.
std::vector<Kept> choose_by_time(std::span<const History> histories, Nanos cutoff);

}  // namespace luge::trace
