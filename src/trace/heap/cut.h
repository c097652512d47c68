// What a flight recorder's cut does to the heap: older events give way to the state that they have led to. So
// the live blocks and the sums of the whole run outlast the window.
#pragma once

#include "trace/file_index.h"
#include "trace/file_writer.h"

namespace luge::trace {

// The part of a size window that heap events get.
constexpr uint64_t kWindowOverHeapEvents = 4;

// Writes the source's blocks about the heap, if it has any, with the events from `from` on. With
// `most_bytes`, it keeps no more of them than that. Throws an Error.
void cut_heap(const File& source, const FileIndex& index, Nanos from, std::optional<uint64_t> most_bytes,
              FileWriter& writer);

}  // namespace luge::trace
