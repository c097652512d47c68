#include "trace/heap/ledger.h"

#include <cmath>

namespace luge::trace {
namespace {

constexpr size_t kRanges = 2;  // among Thread::resized
// `free` may release what the program's own function has got from `malloc`.
constexpr auto kOwn = static_cast<size_t>(Pool::kOwn);
constexpr ptrdiff_t kPrefetched = 12;

}  // namespace

HeapLedger::Process& HeapLedger::process_of(ProcessId id) {
    Process& process = processes_[id];
    process.id = id;
    return process;
}

HeapLedger::Thread& HeapLedger::thread_of(Process& process, TrackId track) {
    const auto [thread, is_new] = process.threads.try_emplace(track);
    if (is_new) thread->second.is_chosen = choice_.track(track);
    return thread->second;
}

[[gnu::noinline]] uint32_t HeapLedger::add_account(const Account& account) {
    if (unused_accounts_.empty()) {
        accounts_.push_back(account);
        return accounts_.size() - 1;
    }
    const uint32_t number = unused_accounts_.back();
    unused_accounts_.pop_back();
    if (accounts_[number].is_chosen) allocated_by_unused_ += accounts_[number].sums.allocated;
    accounts_[number] = account;
    return number;
}

uint32_t HeapLedger::account_of(Process& process, Pool pool, PathId path, bool is_of_chosen_track) {
    const auto [account, is_new] = process.accounts.insert(key_of(pool, path, is_of_chosen_track));
    if (is_new) [[unlikely]]
        *account = add_account(
            {peaks_, is_of_chosen_track && choice_.account(process.id, pool, path), pool, process.id, path});
    return *account;
}

// A block that had one chance in n of being sampled stands for n.
HeapAmount HeapLedger::amount_of(uint64_t size, Pool pool) const {
    if (interval_ == 0 || has_ranges(pool) || size == 0 || size / interval_ > 64)
        return {size, HeapAmount::kOneBlock};
    const double blocks = -1 / std::expm1(-static_cast<double>(size) / interval_);
    return {static_cast<uint64_t>(std::llround(blocks * static_cast<double>(size))),
            static_cast<uint64_t>(std::llround(blocks * HeapAmount::kOneBlock))};
}

// A new peak changes no account. One that has not changed since the peak still holds what it held then.
HeapLedger::Account& HeapLedger::changing(uint32_t account) {
    Account& changed = accounts_[account];
    if (std::exchange(changed.peaks, peaks_) != peaks_) changed.sums.at_peak = changed.sums.live;
    return changed;
}

void HeapLedger::hold(Process& process, uint32_t account, HeapAmount amount) {
    Account& changed = changing(account);
    changed.sums.live += amount;
    if (!changed.is_chosen) return;
    process.level.highest = std::max(process.level.highest, process.level.live += amount.bytes);
    if ((live_ += amount.bytes) <= peak_) return;
    peak_ = live_;
    peaks_++;
}

void HeapLedger::let_go(Process& process, uint32_t account, HeapAmount amount) {
    Account& changed = changing(account);
    changed.sums.live -= amount;
    if (!changed.is_chosen) return;
    process.level.live -= amount.bytes;
    live_ -= amount.bytes;
}

// A block that still has the address was released unseen, as when an arena is reset.
void HeapLedger::insert_block(Process& process, Pool pool, uint64_t address, Held held) {
    const auto [place, is_new] = process.blocks[static_cast<size_t>(pool)].insert(address);
    if (!is_new) let_go(process, place->account, amount_of(place->size, pool));
    *place = held;
    hold(process, held.account, amount_of(held.size, pool));
}

void HeapLedger::apply_to_block(Process& process, Thread& thread, const HeapEvent& event) {
    const auto table = static_cast<size_t>(event.pool);
    if (event.address == 0) return;
    if (event.action == HeapAction::kAllocate) {
        const uint32_t account = account_of(process, event.pool, event.path, thread.is_chosen);
        insert_block(process, event.pool, event.address, {event.size, account});
        accounts_[account].sums.allocated += amount_of(event.size, event.pool);
        thread.latest = event.address;
    } else if (event.action == HeapAction::kRestore) {
        if (const Resized resized = std::exchange(thread.resized[table], {});
            resized.address == event.address)
            insert_block(process, event.pool, resized.address, resized.held);
    } else if (Held held; !process.blocks[table].take(event.address, held) &&
                          (event.pool != Pool::kMalloc || !process.blocks[kOwn].take(event.address, held))) {
        unmatched_++;
    } else {
        const HeapAmount amount = amount_of(held.size, event.pool);
        let_go(process, held.account, amount);
        if (event.action == HeapAction::kResize)
            thread.resized[table] = {event.address, held};
        else if (thread.latest == event.address)
            accounts_[held.account].sums.temporary += amount;
    }
}

std::vector<HeapLedger::Resized> HeapLedger::cut_range(Process& process, uint64_t address, uint64_t size,
                                                       bool only_reserved) {
    std::vector<Resized> cut;
    const uint64_t end = address + size;
    auto next = process.ranges.upper_bound(address);
    if (next != process.ranges.begin()) --next;
    while (next != process.ranges.end() && next->first < end) {
        const auto [start, held] = *next;
        if (start + held.size <= address ||
            (only_reserved && accounts_[held.account].pool != Pool::kReserved)) {
            ++next;
            continue;
        }
        next = process.ranges.erase(next);
        let_go(process, held.account, {held.size, HeapAmount::kOneBlock});
        const uint64_t from = std::max(start, address);
        const uint64_t to = std::min(start + held.size, end);
        cut.push_back({from, {to - from, held.account}});
        insert_range(process, start, {from - start, held.account});
        insert_range(process, to, {start + held.size - to, held.account});
    }
    return cut;
}

void HeapLedger::insert_range(Process& process, uint64_t address, Held held) {
    if (held.size != 0 && process.ranges.emplace(address, held).second)
        hold(process, held.account, {held.size, HeapAmount::kOneBlock});
}

void HeapLedger::add_range(Process& process, const Thread& thread, const HeapEvent& event) {
    const uint32_t account = account_of(process, event.pool, event.path, thread.is_chosen);
    cut_range(process, event.address, event.size);
    insert_range(process, event.address, {event.size, account});
    accounts_[account].sums.allocated += {event.size, HeapAmount::kOneBlock};
}

[[gnu::noinline]] void HeapLedger::apply_to_range(Process& process, Thread& thread, const HeapEvent& event) {
    if (event.address + event.size < event.address) return;
    Resized& resized = thread.resized[kRanges];
    if (event.action == HeapAction::kAllocate) {
        add_range(process, thread, event);
    } else if (event.action == HeapAction::kCommit) {
        for (const Resized& part : cut_range(process, event.address, event.size, true))
            add_range(
                process, thread,
                {.address = part.address, .size = part.held.size, .path = event.path, .pool = Pool::kMapped});
    } else if (event.action == HeapAction::kRemap || event.action == HeapAction::kRestore) {
        const Resized old = std::exchange(resized, {});
        if (event.action == HeapAction::kRestore) return insert_range(process, old.address, old.held);
        const bool is_known = old.held.size != 0;
        if (!is_known) unmatched_++;
        add_range(process, thread,
                  {.address = event.address,
                   .size = event.size,
                   .path = event.path,
                   .pool = is_known ? accounts_[old.held.account].pool : Pool::kMapped});
    } else {
        const std::vector<Resized> parts = cut_range(process, event.address, event.size);
        if (event.action == HeapAction::kResize)
            resized =
                parts.empty() ? Resized() : Resized{event.address, {event.size, parts.front().held.account}};
    }
}

[[gnu::flatten]] const HeapEvent* HeapLedger::apply(ProcessId id, TrackId track,
                                                    std::span<const HeapEvent> events) {
    Process& process = process_of(id);
    Thread& thread = thread_of(process, track);
    const HeapEvent* at_peak = nullptr;
    for (const HeapEvent& event : events) {
        if (events.data() + events.size() - &event > kPrefetched)
            process.blocks[0].prefetch((&event)[kPrefetched].address);
        const uint64_t peaks = peaks_;
        if (event.action == HeapAction::kFail) [[unlikely]] {
            // A size that no machine has would swamp the sum.
            constexpr uint64_t kLargestAsked = uint64_t{1} << 48;
            const uint32_t account = account_of(process, event.pool, event.path, thread.is_chosen);
            accounts_[account].sums.failed += {std::min(event.size, kLargestAsked), HeapAmount::kOneBlock};
        } else if (has_ranges(event.pool)) [[unlikely]] {
            apply_to_range(process, thread, event);
        } else {
            apply_to_block(process, thread, event);
        }
        if (peaks != peaks_) at_peak = &event;
    }
    return at_peak;
}

void HeapLedger::end_process(ProcessId id, Remains remains) {
    const auto process = processes_.find(id);
    if (process == processes_.end()) return;
    const Level level = process->second.level;
    process->second.accounts.for_each([&](uint64_t /*key*/, uint32_t account) {
        HeapSums& sums = accounts_[account].sums;
        if (remains != Remains::kDiscarded)
            (remains == Remains::kLeaked ? sums.leaked : sums.left) += sums.live;
        let_go(process->second, account, sums.live);
    });
    if (keeps_ended_)
        ended_.push_back({.id = id, .level = level, .accounts = std::move(process->second.accounts)});
    processes_.erase(process);
}

void HeapLedger::restart() {
    for (Account& account : accounts_) account.sums = {.live = account.sums.live};
    peak_ = live_;
    peaks_++;
    unmatched_ = 0;
}

HeapAmount HeapLedger::allocated() const {
    HeapAmount sum = allocated_by_unused_;
    for (const Account& account : accounts_)
        if (account.is_chosen) sum += account.sums.allocated;
    return sum;
}

std::span<const HeapLedger::Account> HeapLedger::accounts() {
    for (uint32_t account = 0; account < accounts_.size(); account++) changing(account);
    return accounts_;
}

}  // namespace luge::trace
