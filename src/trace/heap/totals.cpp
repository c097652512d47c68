#include "trace/heap/totals.h"

#include "trace/block.h"

namespace luge::trace {

void append_heap_totals(std::string& out, HeapReplay& replay, Nanos end) {
    append_block(out,
                 {.type = BlockType::kHeapState,
                  .from = std::min(replay.peak_time(), end),
                  .to = end,
                  .items = kTotalsMark},
                 {{replay.ledger().save_accounts()}, {column_of(replay.snapshots())}});
}

std::vector<HeapSnapshot> read_heap_totals(std::string_view payload, HeapLedger& ledger) {
    std::string storage;
    ledger.load(unpack_column(payload, 0, storage), "", "");
    return read_snapshots(unpack_column(payload, 1, storage), ledger.accounts().size());
}

}  // namespace luge::trace
