#include "trace/heap/totals.h"

#include "trace/block.h"
#include "trace/varint.h"

namespace luge::trace {

HeapSnapshot HeapSnapshot::of(HeapLedger& ledger, Nanos time) {
    HeapSnapshot snapshot{time};
    const std::span<const HeapLedger::Account> accounts = ledger.accounts();
    for (uint32_t number = 0; number < accounts.size(); number++)
        if (accounts[number].sums.live.bytes != 0)
            snapshot.live.emplace_back(number, accounts[number].sums.live.bytes);
    return snapshot;
}

void HeapSnapshots::run_until(HeapReplay& replay, Nanos time) {
    constexpr size_t kMost = 64;
    const std::optional<Nanos> first = replay.first_time();
    while (first) {
        const Nanos due = *first + static_cast<Nanos>(snapshots_.size()) * step_;
        if (due > time) break;
        replay.run_until(due);
        snapshots_.push_back(HeapSnapshot::of(replay.ledger(), due));
        if (snapshots_.size() < kMost) continue;
        for (size_t index = 1; index < kMost / 2; index++)
            snapshots_[index] = std::move(snapshots_[2 * index]);
        snapshots_.resize(kMost / 2);
        step_ *= 2;
    }
    replay.run_until(time);
}

void append_heap_totals(std::string& out, HeapReplay& replay, std::span<const HeapSnapshot> snapshots,
                        Nanos end) {
    std::string column;
    for (const HeapSnapshot& snapshot : snapshots) {
        append_varint(column, snapshot.time);
        append_varint(column, snapshot.live.size());
        uint32_t previous = 0;
        for (const auto& [account, bytes] : snapshot.live) {
            append_varint(column, account - std::exchange(previous, account));
            append_varint(column, bytes);
        }
    }
    append_block(out,
                 {.type = BlockType::kHeapState,
                  .from = std::min(replay.peak_time(), end),
                  .to = end,
                  .items = kTotalsMark},
                 {{replay.ledger().save_accounts()}, {column}});
}

std::vector<HeapSnapshot> read_heap_totals(std::string_view payload, HeapLedger& ledger) {
    constexpr size_t kMostSnapshots = 1024;
    std::string storage;
    ledger.load(unpack_column(payload, 0, storage), "", "");
    const size_t accounts = ledger.accounts().size();
    std::vector<HeapSnapshot> snapshots;
    for (VarintReader column(unpack_column(payload, 1, storage)); column.remaining() > 0;) {
        if (snapshots.size() == kMostSnapshots) throw DamagedBlock("there are too many snapshots");
        HeapSnapshot& snapshot = snapshots.emplace_back();
        snapshot.time = static_cast<Nanos>(column.read(kMaxTime));
        snapshot.live.resize(column.read(accounts));
        uint64_t number = 0;
        for (auto& [account, bytes] : snapshot.live) {
            account = number += column.read(accounts - 1 - number);
            bytes = column.read();
        }
    }
    return snapshots;
}

}  // namespace luge::trace
