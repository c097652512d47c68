// What was live at some times of a run, which tells what grows where the events are gone or are too many.
#pragma once

#include "trace/heap/ledger.h"

namespace luge::trace {

// The live bytes of the accounts that have any.
struct HeapSnapshot {
    Nanos time = 0;
    std::vector<std::pair<uint32_t, uint64_t>> live;  // by the account's index

    static HeapSnapshot of(HeapLedger& ledger, Nanos time);
    // Joins the accounts that get the same number.
    HeapSnapshot renumbered(std::span<const uint32_t> numbers) const;
};

std::string column_of(std::span<const HeapSnapshot> snapshots);
// Throws DamagedBlock.
std::vector<HeapSnapshot> read_snapshots(std::string_view bytes, size_t accounts);

}  // namespace luge::trace
