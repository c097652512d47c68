// Feeds a ledger the heap events of all threads of one file, in their order.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "trace/file_index.h"
#include "trace/heap/ledger.h"
#include "trace/heap/snapshots.h"

namespace luge::trace {

// By more than this, no event's interpolated time is wrong.
constexpr Nanos kHeapSlackNs = 5'000'000;

Remains remains_at(const ProcessEnd& end);

class HeapReplay {
public:
    struct Source : StoredBlock {
        std::shared_ptr<const std::string> payload;  // null for a block of the file
    };

    // The file may be null if no block is read from it.
    HeapReplay(const File* file, uint32_t interval, HeapLedger::Choice choice = {})
        : file_(file), ledger_(interval, std::move(choice)) {}

    // Takes the events among the blocks, and starts from the state among them, if there is one.
    void add_stored(std::span<const StoredBlock> blocks);
    void add(Source events);
    // Call it after the process's last block has been added.
    void add_end(ProcessId process, const ProcessEnd& end);
    // All blocks that start by kHeapSlackNs after that time must have been added.
    void run_until(Nanos time);
    // As run_until(), and adds to snapshots() on the way.
    void run_with_snapshots_until(Nanos time);

    // A few dozen at even steps, however long the run turns out to be. They start with a stored state's.
    std::span<const HeapSnapshot> snapshots() const { return snapshots_; }
    HeapLedger& ledger() { return ledger_; }
    Nanos peak_time() const { return peak_time_; }
    // Of the earliest block that has been added.
    std::optional<Nanos> first_time() const { return first_time_; }
    // Whether something was added too late for its place in the order.
    bool was_overtaken() const { return was_overtaken_; }
    void restart(Nanos time);
    // The time up to which a stored state stands for the events.
    std::optional<Nanos> folded_until() const { return folded_until_; }
    // The offsets of the blocks that could not be read.
    const std::vector<uint64_t>& damage() const { return damage_; }

    // Appends the state, and what is left of the blocks that have been begun. Returns the blocks that have
    // not.
    std::vector<StoredBlock> save(std::string& out, const FileIndex& index);

private:
    struct Cursor {
        BlockHeader header;
        uint64_t number;  // in the order of opening
        std::vector<HeapEvent> events;
        size_t next = 0;
        size_t stop = 0;

        Nanos time_of(const HeapEvent& event) const;
    };
    struct End {
        ProcessId process;
        Remains remains;
    };

    void load_state(const StoredBlock& block);
    void open(const Source& source);
    int64_t ticks_at(Nanos time) const;
    void merge_before(int64_t ticks);

    const File* file_;
    HeapLedger ledger_;
    std::multimap<Nanos, Source> waiting_;
    std::multimap<Nanos, End> ends_;
    std::set<ProcessId> stored_ends_;  // the processes whose ends came with the state
    std::unordered_map<ProcessId, Nanos> last_events_;
    std::vector<Cursor> open_;
    std::vector<std::vector<HeapEvent>> spare_;
    std::vector<HeapSnapshot> snapshots_;
    uint64_t opened_ = 0;
    int64_t latest_ticks_ = 0;
    Nanos now_ = 0;
    Nanos peak_time_ = 0;
    std::optional<Nanos> folded_until_;
    std::optional<Nanos> first_time_;
    bool was_overtaken_ = false;
    std::vector<uint64_t> damage_;
    std::string storage_;
};

}  // namespace luge::trace
