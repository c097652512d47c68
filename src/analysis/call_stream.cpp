#include "analysis/call_stream.h"

#include <algorithm>

#include "support/parallel.h"

namespace luge::analysis {
namespace {

using trace::Span;

// However many blocks overlap, none is decoded more often than this.
constexpr size_t kMostPasses = 64;

// For each selected span, or none at all if the block has no notes.
std::vector<std::string_view> selected_arguments(std::span<const Span> spans,
                                                 std::span<const trace::Note> notes) {
    std::vector<std::string_view> arguments(notes.empty() ? 0 : spans.size());
    for (const trace::Note& note : notes) {
        if (note.type == trace::kArgumentsNote && note.span) arguments[*note.span] = note.bytes;
    }
    size_t kept = 0;
    for (size_t index = 0; index < arguments.size(); index++) {
        if (spans[index].selected) arguments[kept++] = arguments[index];
    }
    return arguments;
}

// Gives the calls copies of their arguments, which lie in `storage`.
void add_arguments(std::span<Call> calls, std::span<const std::string_view> arguments,
                   std::vector<char>& storage) {
    size_t bytes = 0;
    for (std::string_view each : arguments) bytes += each.size();
    storage = std::vector<char>(bytes);
    char* next = storage.data();
    for (size_t index = 0; index < calls.size(); index++) {
        calls[index].arguments = {next, arguments[index].size()};
        next = std::ranges::copy(arguments[index], next).out;
    }
}

}  // namespace

CallStream::CallStream(const Selection& selection, std::string label, size_t buffered_calls)
    : selection_(selection),
      buffered_calls_(buffered_calls),
      progress_(std::move(label), selection.blocks().size()),
      readers_(trace::readers_for_workers(selection.trace())) {}

bool CallStream::is_later(const Batch& a, const Batch& b) {
    return std::pair(a.calls[a.next].from, a.block) > std::pair(b.calls[b.next].from, b.block);
}

void CallStream::fill(Batch& batch, trace::BlockReader& reader) const {
    const trace::Block& block = *selection_.blocks()[batch.block];
    std::span<Span> spans = selection_.read(reader, block);
    // A dropped call has no end to show, like the counted calls that follow it.
    for (Span& span : spans) span.selected &= span.outcome != trace::Outcome::kDropped;
    const std::vector<std::string_view> arguments = selected_arguments(spans, reader.notes());
    spans = keep_selected(spans);

    const size_t share =
        std::max(buffered_calls_ / (heap_.size() + readers_.size()), spans.size() / kMostPasses + 1);
    batch.skipped = std::min(batch.skipped + batch.calls.size(), spans.size());
    spans = spans.subspan(batch.skipped);
    batch.is_last = spans.size() <= share;
    spans = spans.first(std::min(share, spans.size()));
    batch.next = 0;
    batch.calls = std::vector<Call>();
    batch.calls.reserve(spans.size());
    for (const Span& span : spans) {
        batch.calls.push_back({.from = span.from,
                               .start = span.start,
                               .end = span.end,
                               .paused = span.paused,
                               .name = span.name,
                               .stack = span.stack,
                               .track = block.header.track,
                               .depth = span.depth,
                               .outcome = span.outcome,
                               .begins = span.begins_call,
                               .inherited = span.inherited});
    }
    if (!arguments.empty())
        add_arguments(batch.calls, std::span(arguments).subspan(batch.skipped, spans.size()),
                      batch.arguments);
}

// Decodes every block that may hold a call as early as the earliest one in the heap.
void CallStream::admit_blocks() {
    const std::vector<const trace::Block*>& blocks = selection_.blocks();
    while (next_block_ < blocks.size() &&
           (heap_.empty() || blocks[next_block_]->header.from <= heap_[0].calls[heap_[0].next].from)) {
        std::vector<Batch> batches(std::min(readers_.size(), blocks.size() - next_block_));
        for (Batch& batch : batches) batch.block = next_block_++;
        parallel_for(batches.size(),
                     [&](size_t index, unsigned worker) { fill(batches[index], readers_[worker]); });
        progress_.add(batches.size());
        for (Batch& batch : batches) {
            if (batch.calls.empty()) continue;
            heap_.push_back(std::move(batch));
            std::ranges::push_heap(heap_, is_later);
        }
    }
}

void CallStream::take_earliest() {
    Batch& first = heap_[0];
    current_ = first.calls[first.next];
    if (!current_.arguments.empty()) current_.arguments = current_arguments_ = current_.arguments;
    if (first.next + 1 < first.calls.size()) {
        // Most often the same batch is still the earliest, and the heap needs no work.
        first.next++;
        if ((heap_.size() < 2 || !is_later(first, heap_[1])) &&
            (heap_.size() < 3 || !is_later(first, heap_[2])))
            return;
        first.next--;
    }
    std::ranges::pop_heap(heap_, is_later);
    Batch& batch = heap_.back();
    if (++batch.next == batch.calls.size() && !batch.is_last) fill(batch, readers_[0]);
    if (batch.next < batch.calls.size()) {
        std::ranges::push_heap(heap_, is_later);
    } else {
        heap_.pop_back();
    }
}

// Finds the call's lane, and tells a call's first span from its later ones.
bool CallStream::is_new(Call& call) {
    const uint32_t owner = call.stack == 0 ? call.track : selection_.trace().tracks[call.track].file;
    auto [lane, added] = lane_ids_.try_emplace({owner, call.stack}, lanes_.size());
    call.lane = lane->second;
    if (added) {
        lanes_.push_back({call.track, call.stack});
        open_calls_.emplace_back();
        first_moved_.push_back(SIZE_MAX);
    }
    if (!call.begins && continues(call)) return false;
    std::vector<OpenCall>& open = open_calls_[call.lane];
    call.depth = std::min<size_t>(call.depth, open.size());
    open.resize(call.depth);
    call.nested_depth = open.empty() ? 0 : open.back().nested_depth;
    open.push_back({call.start, call.name, depth_below(open.empty() ? nullptr : &open.back(), call.name)});
    moved_callers_ =
        call.depth - std::min<size_t>(std::exchange(first_moved_[call.lane], SIZE_MAX), call.depth);
    return true;
}

bool CallStream::continues(const Call& call) {
    std::vector<OpenCall>& open = open_calls_[call.lane];
    if (call.depth >= open.size()) return false;
    const auto place = open.begin() + call.depth;
    const auto found = std::find_if(place, open.end(), [&](const OpenCall& each) {
        return each.start == call.start && each.name == call.name;
    });
    if (found == open.end()) return false;
    if (found == place) return true;
    // It has outlived the calls in between.
    open.erase(place, found);
    for (size_t depth = call.depth; depth < open.size(); depth++)
        open[depth].nested_depth = depth_below(depth == 0 ? nullptr : &open[depth - 1], open[depth].name);
    first_moved_[call.lane] = std::min<size_t>(first_moved_[call.lane], call.depth);
    return true;
}

uint32_t CallStream::depth_below(const OpenCall* caller, NameId name) const {
    return (caller != nullptr ? caller->nested_depth : 0) + (selection_.trace().names[name].crosses ? 0 : 1);
}

const Call* CallStream::next() {
    for (admit_blocks(); !heap_.empty(); admit_blocks()) {
        take_earliest();
        if (is_new(current_)) return &current_;
    }
    return nullptr;
}

}  // namespace luge::analysis
