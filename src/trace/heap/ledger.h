// Keeps the books of a file's heap: which blocks are live, and the sums of each call path.
//
// It takes events in their order, and forgets a block when that is released. So its memory follows the live
// blocks and the paths, however long the recording is.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <unordered_map>

#include "trace/heap/events.h"
#include "trace/heap/flat_table.h"

namespace luge::trace {

// A sampled block stands for more than one, so blocks are counted in fractions.
struct HeapAmount {
    static constexpr uint64_t kOneBlock = 1 << 16;

    uint64_t bytes = 0;
    uint64_t fractions = 0;

    uint64_t blocks() const { return (fractions + kOneBlock / 2) / kOneBlock; }
    bool is_zero() const { return bytes == 0 && fractions == 0; }
    HeapAmount& operator+=(HeapAmount more) {
        return *this = {bytes + more.bytes, fractions + more.fractions};
    }
    HeapAmount& operator-=(HeapAmount less) {
        return *this = {bytes - less.bytes, fractions - less.fractions};
    }
};

struct HeapSums {
    HeapAmount live;
    HeapAmount allocated;
    HeapAmount temporary;  // released by its thread before that allocated again
    HeapAmount at_peak;
    HeapAmount failed;
    // What was live when its process exited, and when that ended in any other way but `exec`.
    HeapAmount leaked;
    HeapAmount left;

    static constexpr std::array kAll = {&HeapSums::live,    &HeapSums::allocated, &HeapSums::temporary,
                                        &HeapSums::at_peak, &HeapSums::failed,    &HeapSums::leaked,
                                        &HeapSums::left};
    void add(const HeapSums& more) {
        for (auto amount : kAll) this->*amount += more.*amount;
    }
};

// The pools that hold memory of the process's own.
constexpr bool is_usual(Pool pool) { return pool < Pool::kFile; }

// What becomes of the blocks that are live at a process's end. `exec` discards them, and the process goes on.
enum class Remains : uint8_t { kLeft, kLeaked, kDiscarded };

class HeapLedger {
public:
    // The process of an account whose own has ended, and has lost its description.
    static constexpr ProcessId kForgotten = UINT32_MAX;

    struct Account {
        uint64_t peaks = 0;  // how many there had been when `at_peak` was last brought up to date
        bool is_chosen = false;
        Pool pool = Pool::kMalloc;
        ProcessId process = 0;
        PathId path = 0;
        HeapSums sums;
    };
    // What counts towards the peak.
    struct Choice {
        std::function<bool(ProcessId, Pool, PathId)> account = [](ProcessId, Pool pool, PathId) {
            return is_usual(pool);
        };
        std::function<bool(TrackId)> track = [](TrackId) { return true; };
    };
    // The chosen bytes of a process: now, and the most since `highest` was last reset.
    struct Level {
        uint64_t live = 0;
        uint64_t highest = 0;
    };

    HeapLedger(uint32_t interval, Choice choice) : interval_(interval), choice_(std::move(choice)) {}

    // Takes consecutive events of a thread. Returns the last of them that has made a new peak, or null.
    const HeapEvent* apply(ProcessId process, TrackId track, std::span<const HeapEvent> events);
    void end_process(ProcessId process, Remains remains);
    // Forgets all but what is live.
    void restart();

    // Brings `at_peak` up to date.
    std::span<const Account> accounts();
    uint64_t peak_bytes() const { return peak_; }
    // Of blocks whose allocation is not in the trace.
    uint64_t unmatched_releases() const { return unmatched_; }
    void for_each_level(auto visit) {
        for (auto& [id, process] : processes_) visit(id, process.level);
    }
    // Visits the last levels of the processes that have ended since it was last called. Where their accounts
    // are of no use, those are reused.
    void take_ended(bool reuses_accounts, auto visit) {
        for (Process& process : std::exchange(ended_, {})) {
            visit(process.id, process.level);
            if (!reuses_accounts) continue;
            process.accounts.for_each(
                [&](uint64_t /*key*/, uint32_t account) { unused_accounts_.push_back(account); });
        }
    }
    // Call it first, if take_ended() is going to be.
    void keep_ended() { keeps_ended_ = true; }
    // Of the chosen accounts.
    HeapAmount allocated() const;

    // The three columns of a block of state. `is_known` tells the processes that keep their accounts once
    // they have ended, and the tracks that may have more events. `numbers` gets the stored index of each
    // account. Loading throws DamagedBlock.
    std::array<std::string, 3> save(const std::function<bool(ProcessId)>& is_known_process,
                                    const std::function<bool(TrackId)>& is_known_track,
                                    std::vector<uint32_t>& numbers);
    // The first column alone, with every account in its place.
    std::string save_accounts() { return column_of(accounts()); }
    void load(std::string_view accounts, std::string_view blocks, std::string_view threads);

private:
    struct Held {
        uint64_t size = 0;
        uint32_t account = 0;
    };
    struct Resized {
        uint64_t address = 0;
        Held held;
    };
    static constexpr size_t kTables = 3;  // the two pools of blocks, and the ranges
    struct Thread {
        bool is_chosen = false;
        uint64_t latest = 0;  // the block that it allocated last
        std::array<Resized, kTables> resized;
    };
    struct Process {
        ProcessId id = 0;
        Level level;
        std::array<FlatTable<Held>, 2> blocks;
        std::map<uint64_t, Held> ranges;
        FlatTable<uint32_t> accounts;
        std::unordered_map<TrackId, Thread> threads;
    };

    static uint64_t key_of(Pool pool, PathId path, bool is_of_chosen_track) {
        return uint64_t{path} << 8 | static_cast<unsigned>(pool) << 2 | (is_of_chosen_track ? 3 : 1);
    }
    std::string column_of(std::span<const Account> accounts) const;
    Process& process_of(ProcessId id);
    Thread& thread_of(Process& process, TrackId track);
    uint32_t add_account(const Account& account);
    uint32_t account_of(Process& process, Pool pool, PathId path, bool is_of_chosen_track);
    HeapAmount amount_of(uint64_t size, Pool pool) const;
    Account& changing(uint32_t account);
    void hold(Process& process, uint32_t account, HeapAmount amount);
    void let_go(Process& process, uint32_t account, HeapAmount amount);
    void insert_block(Process& process, Pool pool, uint64_t address, Held held);
    void apply_to_block(Process& process, Thread& thread, const HeapEvent& event);
    void apply_to_range(Process& process, Thread& thread, const HeapEvent& event);
    void insert_range(Process& process, uint64_t address, Held held);
    void add_range(Process& process, const Thread& thread, const HeapEvent& event);
    // Returns the parts that it has taken out, of all pools or only of the reserved one.
    std::vector<Resized> cut_range(Process& process, uint64_t address, uint64_t size,
                                   bool only_reserved = false);

    uint32_t interval_;
    Choice choice_;
    std::vector<Account> accounts_;
    std::unordered_map<ProcessId, Process> processes_;
    bool keeps_ended_ = false;
    std::vector<Process> ended_;
    std::vector<uint32_t> unused_accounts_;
    HeapAmount allocated_by_unused_;
    uint64_t live_ = 0;
    uint64_t peak_ = 0;
    uint64_t peaks_ = 0;
    uint64_t unmatched_ = 0;
};

}  // namespace luge::trace
