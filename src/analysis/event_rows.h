// Events as the rows of a table, block by block, for readers that choose which blocks they need.
//
// Unlike in a CallStream, the rows have no order across blocks. An id tells where its event begins.
#pragma once

#include <mutex>

#include "analysis/block_names.h"
#include "analysis/selection.h"

namespace luge::analysis {

using EventId = int64_t;  // 0 for none

struct EventRow {
    EventId id;
    // Negative if it begins in another span: then ask EventRows::parent_of(). An annotation's is its phase.
    EventId parent;
    Nanos start;
    Nanos duration;
    Nanos paused;
    NameId name;
    trace::StackId stack;
    uint32_t depth;
    uint32_t arguments;  // an index in the batch's list
    trace::Outcome outcome;
    bool inherited;

    Nanos end() const { return start + duration + paused; }
};

struct EventBatch {
    trace::TrackId track = 0;
    std::vector<EventRow> rows;          // by id
    std::vector<std::string> arguments;  // notes, with the results; the first is empty
    std::vector<CallKey> earlier_callers;
};

// Which rows are wanted. The bounds are inclusive.
struct RowTest {
    struct Range {
        int64_t least = INT64_MIN;
        int64_t most = INT64_MAX;

        bool has(int64_t value) const { return value >= least && value <= most; }
    };

    std::vector<uint8_t> names;  // empty for all
    Range start;
    Range duration;
    bool needs_arguments = false;

    bool passes(const EventRow& row) const {
        return (names.empty() || names[row.name] != 0) && start.has(row.start) &&
               duration.has(row.duration) && (!needs_arguments || row.arguments != 0);
    }
};

// Safe from several threads, each with a reader of its own.
class EventRows {
public:
    // The selection must know ends everywhere.
    explicit EventRows(const Selection& selection);

    // Blocks are numbered as in Selection::blocks().
    static size_t block_of(EventId id) { return static_cast<uint64_t>(id) >> kBitsOfSpan; }
    // Reads nothing. Where this is true, read() still skips a block that turns out to lack the names.
    bool may_have(size_t block, const RowTest& test) const;
    void read(size_t block, const RowTest& test, trace::BlockReader& reader, EventBatch& batch);
    EventId parent_of(const EventBatch& batch, const EventRow& row);
    // Keeps what has been learnt of the blocks' names for later questions.
    void save_names() const { names_.save(); }

private:
    static constexpr unsigned kBitsOfSpan = 24;

    bool is_first_span(size_t block, const trace::Span& span) const;
    std::optional<EventId> known_id(const CallKey& call) const;

    const Selection& selection_;
    std::vector<bool> starts_track_;  // by block
    BlockNames names_;
    mutable std::mutex mutex_;
    std::map<CallKey, EventId> lasting_;  // calls that have later spans
};

}  // namespace luge::analysis
