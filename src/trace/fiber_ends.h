// Saves the ends of fibers' calls from the blocks that a flight recorder drops.
//
// Each track is cut by itself, and a fiber may move between tracks. So a call can lie in a block that stays,
// and end in one that goes. Without its end it would read as running ever since.
#pragma once

#include "trace/stored_reader.h"

namespace luge::trace {

// Returns blocks with those of the `dropped` call ends that the `kept` event blocks need.
std::string needed_fiber_ends(StoredReader& reader, std::span<const StoredBlock* const> dropped,
                              std::span<const StoredBlock* const> kept);

}  // namespace luge::trace
