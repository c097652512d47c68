// Saves a ledger, so that a flight recording can drop the events that have led to it.
#include "trace/heap/ledger.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

void append_all(std::string& column, std::initializer_list<uint64_t> numbers) {
    for (uint64_t number : numbers) append_varint(column, number);
}

}  // namespace

std::string HeapLedger::column_of(std::span<const Account> accounts) const {
    std::string column;
    append_varint(column, unmatched_);
    for (const Account& account : accounts) {
        append_all(column, {account.process, static_cast<uint64_t>(account.pool), account.path});
        for (auto amount : HeapSums::kAll)
            append_all(column, {(account.sums.*amount).bytes, (account.sums.*amount).fractions});
    }
    return column;
}

std::array<std::string, 3> HeapLedger::save(const std::function<bool(ProcessId)>& is_known_process,
                                            const std::function<bool(TrackId)>& is_known_track,
                                            std::vector<uint32_t>& numbers) {
    std::vector<Account> joined;
    std::map<std::pair<PathId, Pool>, uint32_t> forgotten;
    for (Account account : accounts()) {
        uint32_t number = joined.size();
        if (!processes_.contains(account.process) && !is_known_process(account.process)) {
            account.process = kForgotten;
            number = forgotten.try_emplace({account.path, account.pool}, number).first->second;
        }
        numbers.push_back(number);
        if (number == joined.size())
            joined.push_back(account);
        else
            joined[number].sums.add(account.sums);
    }
    std::array<std::string, 3> columns;
    auto& [sums, blocks, threads] = columns;
    sums = column_of(joined);
    auto append_held = [&](std::string& column, uint64_t address, Held held) {
        append_all(column, {address, held.size, address != 0 ? numbers[held.account] : 0});
    };
    for (const auto& [id, process] : processes_) {
        append_varint(columns[1], id);
        for (const FlatTable<Held>& table : process.blocks) {
            append_varint(blocks, table.size());
            table.for_each([&](uint64_t address, Held held) { append_held(columns[1], address, held); });
        }
        append_varint(blocks, process.ranges.size());
        for (const auto& [address, held] : process.ranges) append_held(blocks, address, held);
        for (const auto& [track, thread] : process.threads) {
            if (!is_known_track(track)) continue;
            append_all(threads, {id, track, thread.latest});
            for (const Resized& resized : thread.resized) append_held(threads, resized.address, resized.held);
        }
    }
    return columns;
}

void HeapLedger::load(std::string_view accounts, std::string_view blocks, std::string_view threads) {
    VarintReader column(accounts);
    unmatched_ = column.read();
    while (column.remaining() > 0) {
        Account account{.peaks = peaks_};
        account.process = column.read(UINT32_MAX);
        account.pool = static_cast<Pool>(column.read(kPools - 1));
        account.path = column.read(UINT32_MAX);
        for (auto amount : HeapSums::kAll) account.sums.*amount = {column.read(), column.read()};
        account.is_chosen = choice_.account(account.process, account.pool, account.path);
        accounts_.push_back(account);
        if (!account.is_chosen) continue;
        peak_ += account.sums.at_peak.bytes;
        live_ += account.sums.live.bytes;
    }
    auto read_held = [&]() -> Resized {
        const Resized read{column.read(), {column.read(), static_cast<uint32_t>(column.read(UINT32_MAX))}};
        if (read.address == 0) return {};
        if (read.held.account >= accounts_.size()) throw DamagedBlock("a live block has no account");
        return read;
    };
    for (column = VarintReader(blocks); column.remaining() > 0;) {
        Process& process = process_of(column.read(UINT32_MAX));
        for (size_t table = 0; table < kTables; table++) {
            const uint64_t count = column.read(column.remaining());
            if (table < process.blocks.size()) process.blocks[table].reserve(count);
            for (uint64_t index = 0; index < count; index++) {
                const auto [address, held] = read_held();
                if (address != 0)
                    (table < process.blocks.size() ? *process.blocks[table].insert(address).first
                                                   : process.ranges[address]) = held;
            }
        }
    }
    for (column = VarintReader(threads); column.remaining() > 0;) {
        Process& process = process_of(column.read(UINT32_MAX));
        Thread& thread = thread_of(process, column.read(UINT32_MAX));
        thread.latest = column.read();
        for (Resized& resized : thread.resized) resized = read_held();
    }
    for (uint32_t number = 0; number < accounts_.size(); number++) {
        const Account& account = accounts_[number];
        const auto process = processes_.find(account.process);
        if (process == processes_.end()) continue;
        *process->second.accounts.insert(key_of(account.pool, account.path, true)).first = number;
        if (account.is_chosen) process->second.level.live += account.sums.live.bytes;
    }
    // The stored peak is that of all usual pools. A narrower choice may have more now than it had then.
    if (live_ <= peak_) return;
    peak_ = live_;
    peaks_++;
}

}  // namespace luge::trace
