// The result of replaying all of a file's heap events, which the recorder stores, since it has it anyway. So
// a question about the whole run takes a time that follows the call paths, and not the events.
#pragma once

#include "trace/heap/replay.h"

namespace luge::trace {

// What the header of such a block has as its items, to tell it from a state that replaces events.
constexpr uint32_t kTotalsMark = 1;

void append_heap_totals(std::string& out, HeapReplay& replay, Nanos end);
// Loads a ledger that is new, and returns the snapshots. Throws DamagedBlock.
std::vector<HeapSnapshot> read_heap_totals(std::string_view payload, HeapLedger& ledger);

}  // namespace luge::trace
