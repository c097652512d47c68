// The result of replaying all of a file's heap events, which the recorder stores, since it has it anyway. So
// a question about the whole run takes a time that follows the call paths, and not the events.
#pragma once

#include "trace/heap/replay.h"

namespace luge::trace {

// The live bytes of the accounts that have any, at some time.
struct HeapSnapshot {
    Nanos time = 0;
    std::vector<std::pair<uint32_t, uint64_t>> live;  // by the account's index

    static HeapSnapshot of(HeapLedger& ledger, Nanos time);
};

// Keeps a few dozen snapshots at even steps, however long the run turns out to be.
class HeapSnapshots {
public:
    // As HeapReplay::run_until().
    void run_until(HeapReplay& replay, Nanos time);
    std::span<const HeapSnapshot> all() const { return snapshots_; }

private:
    std::vector<HeapSnapshot> snapshots_;
    Nanos step_ = 1'000'000;
};

// What the header of such a block has as its items, to tell it from a state that replaces events.
constexpr uint32_t kTotalsMark = 1;

void append_heap_totals(std::string& out, HeapReplay& replay, std::span<const HeapSnapshot> snapshots,
                        Nanos end);
// Loads a ledger that is new, and returns the snapshots. Throws DamagedBlock.
std::vector<HeapSnapshot> read_heap_totals(std::string_view payload, HeapLedger& ledger);

}  // namespace luge::trace
