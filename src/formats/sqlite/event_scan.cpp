#include "formats/sqlite/event_scan.h"

#include <algorithm>

#include "formats/values.h"
#include "support/parallel.h"

namespace luge::formats {
namespace {

using analysis::EventBatch;
using analysis::EventRow;

constexpr size_t kMostCachedRows = 2 << 20;
constexpr size_t kMostCachedBlocks = 256;
// Reading several blocks for each core keeps all busy, though blocks differ in size.
constexpr size_t kMostBlocksPerCore = 8;
constexpr size_t kFewRows = 10'000;

}  // namespace

EventSource::EventSource(const analysis::Selection& chosen)
    : selection(chosen), rows(chosen), readers(trace::readers_for_workers(chosen.trace())) {
    for (const trace::Name& name : chosen.trace().names) names.push_back(nul_free_text(name.text));
}

std::shared_ptr<const EventBatch> EventSource::whole_block(size_t block) {
    if (const auto known = std::ranges::find(recent_, block, &decltype(recent_)::value_type::first);
        known != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, known);
        return known->second;
    }
    for (; cached_rows_ > kMostCachedRows || recent_.size() > kMostCachedBlocks; recent_.pop_back())
        cached_rows_ -= recent_.back().second->rows.size();
    const auto batch = std::make_shared<EventBatch>();
    rows.read(block, {}, readers[0], *batch);
    cached_rows_ += batch->rows.size();
    return recent_.emplace_front(block, batch).second;
}

std::pair<std::shared_ptr<const EventBatch>, const EventRow*> EventSource::find(analysis::EventId id) {
    if (analysis::EventRows::block_of(id) >= selection.blocks().size()) return {};
    const std::shared_ptr<const EventBatch> batch = whole_block(analysis::EventRows::block_of(id));
    const auto row = std::ranges::lower_bound(batch->rows, id, {}, &EventRow::id);
    return {batch, row != batch->rows.end() && row->id == id ? &*row : nullptr};
}

EventScan::EventScan(EventSource& source, EventConditions conditions)
    : source_(source), conditions_(std::move(conditions)) {
    if (conditions_.id && !conditions_.is_impossible) std::tie(batch_, row_) = source.find(*conditions_.id);
    if (conditions_.id) return;
    if (conditions_.parent) narrow_to_callees();
    const std::vector<const trace::Block*>& blocks = source.selection.blocks();
    for (size_t block = 0; block < blocks.size() && !conditions_.is_impossible; block++) {
        if ((conditions_.tracks.empty() || conditions_.tracks[blocks[block]->header.track] != 0) &&
            source.rows.may_have(block, conditions_.rows))
            blocks_.push_back(block);
    }
    advance();
}

void EventScan::narrow_to_callees() {
    const auto [batch, parent] = source_.find(conditions_.parent.value_or(0));
    conditions_.is_impossible |= parent == nullptr;
    if (parent == nullptr) return;
    analysis::RowTest::Range& start = conditions_.rows.start;
    start = {std::max(start.least, parent->start), std::min(start.most, parent->end())};
    if (parent->stack != 0) return;
    conditions_.tracks.assign(source_.selection.trace().tracks.size(), 0);
    conditions_.tracks[batch->track] = 1;
}

bool EventScan::take_batch() {
    if (ahead_.empty() && next_block_ == blocks_.size()) return false;
    if (conditions_.parent) {
        // On one stack, the calls of a block come in the order of their starts.
        batch_ = source_.whole_block(blocks_[next_block_++]);
        rest_ = batch_->rows;
        const trace::Trace& trace = source_.selection.trace();
        if (trace.files[trace.tracks[batch_->track].file].fibers.empty() &&
            conditions_.rows.start.least <= conditions_.rows.start.most)
            rest_ = {std::ranges::lower_bound(rest_, conditions_.rows.start.least, {}, &EventRow::start),
                     std::ranges::upper_bound(rest_, conditions_.rows.start.most, {}, &EventRow::start)};
        return true;
    }
    if (ahead_.empty()) {
        const size_t each = batch_ && batch_->rows.size() < kFewRows ? kMostBlocksPerCore : 1;
        std::vector<EventBatch> batches(
            std::min(each * source_.readers.size(), blocks_.size() - next_block_));
        parallel_for(batches.size(), [&](size_t index, unsigned worker) {
            source_.rows.read(blocks_[next_block_ + index], conditions_.rows, source_.readers[worker],
                              batches[index]);
        });
        next_block_ += batches.size();
        for (EventBatch& batch : batches)
            ahead_.push_back(std::make_shared<const EventBatch>(std::move(batch)));
    }
    batch_ = std::move(ahead_.front());
    ahead_.pop_front();
    rest_ = batch_->rows;
    return true;
}

void EventScan::advance() {
    row_ = nullptr;
    while (rest_.empty())
        if (!take_batch()) return;
    row_ = rest_.data();
    rest_ = rest_.subspan(1);
}

}  // namespace luge::formats
