#include "trace/heap/snapshots.h"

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

HeapSnapshot HeapSnapshot::renumbered(std::span<const uint32_t> numbers) const {
    std::map<uint32_t, uint64_t> joined;
    for (const auto& [account, bytes] : live) joined[numbers[account]] += bytes;
    return {time, {joined.begin(), joined.end()}};
}

std::string column_of(std::span<const HeapSnapshot> snapshots) {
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
    return column;
}

std::vector<HeapSnapshot> read_snapshots(std::string_view bytes, size_t accounts) {
    constexpr size_t kMostSnapshots = 1024;
    std::vector<HeapSnapshot> snapshots;
    for (VarintReader column(bytes); column.remaining() > 0;) {
        if (snapshots.size() == kMostSnapshots) throw DamagedBlock("there are too many snapshots");
        HeapSnapshot snapshot{static_cast<Nanos>(column.read(kMaxTime))};
        if (!snapshots.empty() && snapshot.time <= snapshots.back().time)
            throw DamagedBlock("the snapshots are out of order");
        snapshot.live.resize(column.read(accounts));
        uint64_t number = 0;
        for (auto& [account, live] : snapshot.live) {
            account = number += column.read(accounts - 1 - number);
            live = column.read();
        }
        snapshots.push_back(std::move(snapshot));
    }
    return snapshots;
}

}  // namespace luge::trace
