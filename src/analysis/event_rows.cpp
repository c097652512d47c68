#include "analysis/event_rows.h"

#include <algorithm>

namespace luge::analysis {
namespace {

using trace::Span;

constexpr size_t kMostLasting = 256 << 10;

// By span, an index in the batch's list of arguments. Empty if the block has no notes.
std::vector<uint32_t> gather_arguments(std::span<const Span> spans, std::span<const trace::Note> notes,
                                       const RowTest& test, EventBatch& batch) {
    std::vector<uint32_t> indexes;
    for (uint32_t type : {trace::kArgumentsNote, trace::kResultNote}) {
        for (const trace::Note& note : notes) {
            if (note.type != type || !note.span || note.bytes.empty() ||
                (!test.names.empty() && test.names[spans[*note.span].name] == 0))
                continue;
            indexes.resize(spans.size());
            uint32_t& index = indexes[*note.span];
            if (index == 0) index = batch.arguments.size();
            if (index == batch.arguments.size()) batch.arguments.emplace_back();
            batch.arguments[index] += note.bytes;
        }
    }
    return indexes;
}

}  // namespace

EventRows::EventRows(const Selection& selection) : selection_(selection), names_(selection.trace()) {
    std::vector<bool> has_started(selection.trace().tracks.size());
    for (const trace::Block* block : selection.blocks()) {
        starts_track_.push_back(!has_started[block->header.track]);
        has_started[block->header.track] = true;
    }
}

bool EventRows::may_have(size_t block, const RowTest& test) const {
    const trace::BlockHeader& header = selection_.blocks()[block]->header;
    // A track's first block also has the calls that began before it.
    if (header.to < test.start.least || (header.from > test.start.most && !starts_track_[block]))
        return false;
    return test.names.empty() || names_.may_have(*selection_.blocks()[block], test.names);
}

bool EventRows::is_first_span(size_t block, const Span& span) const {
    if (span.begins_call || (span.inherited && span.from == span.start)) return true;
    const Nanos from = selection_.filter().from.value_or(INT64_MIN);
    // A fiber may have come from another thread.
    return starts_track_[block] && span.from == std::max(selection_.blocks()[block]->header.from, from) &&
           (span.stack == 0 || span.start < std::max(selection_.blocks()[0]->header.from, from));
}

void EventRows::read(size_t block, const RowTest& test, trace::BlockReader& reader, EventBatch& batch) {
    const trace::Block& stored = *selection_.blocks()[block];
    batch.track = stored.header.track;
    batch.rows.clear();
    batch.arguments.assign(1, "");
    batch.earlier_callers.clear();
    if (!test.names.empty() && !names_.has(stored, test.names, reader)) return;
    const std::span<const Span> spans = selection_.read(reader, stored);
    const std::vector<uint32_t> arguments = gather_arguments(spans, reader.notes(), test, batch);

    struct Caller {
        EventId id = 0;
        EventId phase = 0;
        uint32_t depth = 0;  // of its callees, among the selected calls
    };
    const std::vector<trace::Name>& names = selection_.trace().names;
    const bool has_annotations = std::ranges::count(names, trace::Role::kAnnotation, &trace::Name::role) > 0;
    std::vector<Caller> callers(2);
    std::vector<std::pair<CallKey, EventId>> lasting;
    for (size_t index = 0; index < spans.size(); index++) {
        const Span& span = spans[index];
        if (span.depth + 2 > callers.size()) callers.resize(2 * (span.depth + 2));
        const Caller caller = callers[span.depth];
        Caller& own = callers[span.depth + 1] = caller;
        // A dropped call has no end to show, like the counted calls that follow it.
        if (!span.selected || span.outcome == trace::Outcome::kDropped) continue;
        const bool is_first = span.begins_call || is_first_span(block, span);
        if (!is_first) batch.earlier_callers.push_back(CallKey::of(stored, span));
        own.id = is_first ? static_cast<EventId>(block << kBitsOfSpan) + static_cast<EventId>(index) + 1
                          : -std::ssize(batch.earlier_callers);
        own.depth++;
        if (has_annotations && names[span.name].is_phase()) own.phase = own.id;
        if (!is_first) continue;
        if (span.to != span.end || span.to == stored.header.to)
            lasting.emplace_back(CallKey::of(stored, span), own.id);
        if (!test.names.empty() && test.names[span.name] == 0) continue;
        const bool wants_phase = has_annotations && names[span.name].role == trace::Role::kAnnotation;
        const EventRow row{own.id,
                           wants_phase ? caller.phase : caller.id,
                           span.start,
                           span.duration(),
                           span.paused,
                           span.name,
                           span.stack,
                           caller.depth,
                           arguments.empty() ? 0 : arguments[index],
                           span.outcome,
                           span.inherited};
        if (test.passes(row)) batch.rows.push_back(row);
    }
    const std::scoped_lock lock(mutex_);
    if (lasting_.size() > kMostLasting) lasting_.clear();
    lasting_.insert(lasting.begin(), lasting.end());
}

std::optional<EventId> EventRows::known_id(const CallKey& call) const {
    const std::scoped_lock lock(mutex_);
    const auto found = lasting_.find(call);
    return found != lasting_.end() ? std::optional(found->second) : std::nullopt;
}

EventId EventRows::parent_of(const EventBatch& batch, const EventRow& row) {
    if (row.parent >= 0) return row.parent;
    const CallKey& call = batch.earlier_callers[-row.parent - 1];
    if (const std::optional<EventId> id = known_id(call)) return *id;
    trace::BlockReader reader(selection_.trace());
    EventBatch other;
    const RowTest test{.start = {call.start, call.start}};
    for (size_t block = 0; block < selection_.blocks().size(); block++) {
        const trace::Block& stored = *selection_.blocks()[block];
        if (trace::StackKey::of(stored, call.stack.fiber) != call.stack || !may_have(block, test)) continue;
        read(block, test, reader, other);
        for (const EventRow& found : other.rows) {
            if (found.name != call.name || found.stack != call.stack.fiber) continue;
            const std::scoped_lock lock(mutex_);
            return lasting_[call] = found.id;
        }
    }
    const std::scoped_lock lock(mutex_);
    return lasting_[call] = 0;
}

}  // namespace luge::analysis
