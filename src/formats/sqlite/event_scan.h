// Goes through the events that may pass a query's conditions, and reads only the blocks that can have any.
#pragma once

#include <list>

#include "analysis/event_rows.h"

namespace luge::formats {

// What the scans of one query share.
class EventSource {
public:
    explicit EventSource(const analysis::Selection& chosen);

    // All rows of a block. A join asks for the same few over and over.
    std::shared_ptr<const analysis::EventBatch> whole_block(size_t block);
    // The row is null if there is none.
    std::pair<std::shared_ptr<const analysis::EventBatch>, const analysis::EventRow*> find(
        analysis::EventId id);

    const analysis::Selection& selection;
    analysis::EventRows rows;
    std::vector<trace::BlockReader> readers;
    std::vector<std::string> names;  // as SQL has them

private:
    std::list<std::pair<size_t, std::shared_ptr<const analysis::EventBatch>>> recent_;  // the latest first
    size_t cached_rows_ = 0;
};

struct EventConditions {
    analysis::RowTest rows;
    std::vector<uint8_t> tracks;  // empty for all
    std::optional<analysis::EventId> id;
    std::optional<analysis::EventId> parent;
    bool is_impossible = false;
};

class EventScan {
public:
    EventScan(EventSource& source, EventConditions conditions);

    bool is_over() const { return row_ == nullptr; }
    const analysis::EventBatch& batch() const { return *batch_; }
    const analysis::EventRow& row() const { return *row_; }
    void advance();

private:
    void narrow_to_callees();
    bool take_batch();

    EventSource& source_;
    EventConditions conditions_;
    std::vector<size_t> blocks_;
    size_t next_block_ = 0;
    std::list<std::shared_ptr<const analysis::EventBatch>> ahead_;
    std::shared_ptr<const analysis::EventBatch> batch_;
    std::span<const analysis::EventRow> rest_;
    const analysis::EventRow* row_ = nullptr;
};

}  // namespace luge::formats
