#include "analysis/call_stream.h"

#include <algorithm>

#include "support/parallel.h"
#include "trace/depth_limit.h"

namespace luge::analysis {
namespace {

using trace::Span;

// However many blocks overlap, none is decoded more often than this.
constexpr size_t kMostPasses = 64;
constexpr size_t kManyBlocks = 256;
// While a block stays decoded, its calls are copied in runs that the processor's cache holds.
constexpr size_t kCallsInCache = 1024;

// For each selected span, or none at all if the block has no notes.
std::vector<CallNotes> selected_arguments(std::span<const Span> spans, std::span<const trace::Note> notes) {
    std::vector<CallNotes> arguments(notes.empty() ? 0 : spans.size());
    for (const trace::Note& note : notes) {
        if (note.type == trace::kArgumentsNote && note.span) arguments[*note.span].arguments = note.bytes;
        if (note.type == trace::kResultNote && note.span) arguments[*note.span].result = note.bytes;
    }
    size_t kept = 0;
    for (size_t index = 0; index < arguments.size(); index++) {
        if (spans[index].selected) arguments[kept++] = arguments[index];
    }
    return arguments;
}

// Gives the calls copies of their arguments, which lie in `storage`.
void add_arguments(std::span<Call> calls, std::span<const CallNotes> arguments, std::vector<char>& storage) {
    size_t bytes = 0;
    for (const CallNotes& each : arguments) bytes += each.arguments.size() + each.result.size();
    storage = std::vector<char>(bytes);
    char* next = storage.data();
    for (size_t index = 0; index < calls.size(); index++) {
        const CallNotes& notes = arguments[index];
        calls[index].arguments = {next, notes.arguments.size() + notes.result.size()};
        next = std::ranges::copy(notes.result, std::ranges::copy(notes.arguments, next).out).out;
    }
}

}  // namespace

CallStream::CallStream(const Selection& selection, std::string label, size_t buffered_calls)
    : selection_(selection),
      buffered_calls_(buffered_calls),
      progress_(std::move(label), selection.blocks().size()) {
    for (trace::BlockReader& reader : trace::readers_for_workers(selection.trace()))
        decoded_.push_back({std::move(reader)});
}

bool CallStream::is_later(const Batch& a, const Batch& b) {
    return std::pair(a.calls[a.next].from, a.block) > std::pair(b.calls[b.next].from, b.block);
}

// Returns how many of the block's calls may be kept in a batch.
size_t CallStream::decode(size_t block, Decoded& decoded) const {
    const std::span<Span> spans = selection_.read(decoded.reader, *selection_.blocks()[block]);
    // A dropped call has no end to show, like the counted calls that follow it.
    for (Span& span : spans) span.selected &= span.outcome != trace::Outcome::kDropped;
    decoded.block = block;
    decoded.arguments = selected_arguments(spans, decoded.reader.notes());
    decoded.spans = keep_selected(spans);
    return std::max(buffered_calls_ / (sharing_blocks(block) + decoded_.size()),
                    decoded.spans.size() / kMostPasses + 1);
}

// Where thousands of tracks start together, the first must leave room for those that are about to come.
size_t CallStream::sharing_blocks(size_t block) const {
    const std::span<const trace::Block* const> later = std::span(selection_.blocks()).subspan(next_block_);
    const size_t coming =
        std::ranges::upper_bound(later, selection_.blocks()[block]->header.to, {},
                                 [](const trace::Block* each) { return each->header.from; }) -
        later.begin();
    const size_t all = std::min(heap_.size() + coming, selection_.trace().tracks.size());
    return all > kManyBlocks ? std::max(all, heap_.size()) : heap_.size();
}

void CallStream::refill(Batch& batch) {
    auto decoded = std::ranges::find(decoded_, batch.block, &Decoded::block);
    size_t most_calls = std::min(kCallsInCache, batch.calls.size());
    if (decoded == decoded_.end()) {
        decoded = std::ranges::min_element(decoded_, {}, &Decoded::last_use);
        most_calls = decode(batch.block, *decoded);
    }
    decoded->last_use = ++uses_;
    fill(batch, *decoded, most_calls);
}

void CallStream::fill(Batch& batch, const Decoded& decoded, size_t most_calls) const {
    const trace::Block& block = *selection_.blocks()[batch.block];
    const std::span<const CallNotes> arguments = decoded.arguments;
    batch.skipped = std::min(batch.skipped + batch.next, decoded.spans.size());
    std::span<const Span> spans = decoded.spans.subspan(batch.skipped);
    batch.is_last = spans.size() <= most_calls;
    spans = spans.first(std::min(most_calls, spans.size()));
    batch.next = 0;
    if (batch.calls.capacity() / 2 > spans.size()) batch.calls = std::vector<Call>();
    batch.calls.resize(spans.size());
    for (size_t index = 0; index < spans.size(); index++) {
        const Span& span = spans[index];
        Call& call = batch.calls[index];
        call.from = span.from;
        call.start = span.start;
        call.end = span.end;
        call.paused = span.paused;
        call.name = span.name;
        call.stack = span.stack;
        call.track = block.header.track;
        call.depth = span.depth;
        call.outcome = span.outcome;
        call.begins = span.begins_call;
        call.inherited = span.inherited;
        call.arguments = {};
    }
    if (!arguments.empty())
        add_arguments(batch.calls, arguments.subspan(batch.skipped, spans.size()), batch.arguments);
}

// Whether the next block may hold a call as early as the earliest one in the heap.
bool CallStream::needs_block() const {
    const std::vector<const trace::Block*>& blocks = selection_.blocks();
    return next_block_ < blocks.size() &&
           (heap_.empty() || blocks[next_block_]->header.from <= heap_[0].calls[heap_[0].next].from);
}

[[gnu::noinline]] void CallStream::admit_blocks() {
    while (needs_block()) {
        std::vector<Batch> batches(std::min(decoded_.size(), selection_.blocks().size() - next_block_));
        for (Batch& batch : batches) batch.block = next_block_++;
        // Unless more tracks take turns than there are readers.
        const bool stays_decoded = heap_.size() < decoded_.size();
        parallel_for(batches.size(), [&](size_t index, unsigned) {
            try {
                const size_t most_calls = decode(batches[index].block, decoded_[index]);
                fill(batches[index], decoded_[index],
                     stays_decoded ? std::min(most_calls, kCallsInCache) : most_calls);
            } catch (const trace::TooDeep&) {
                // The others are read ahead, and the caller may stop before it gets there.
                if (index == 0) throw;
                decoded_[index].block = batches[index].block = SIZE_MAX;
            }
        });
        batches.erase(std::ranges::find(batches, SIZE_MAX, &Batch::block), batches.end());
        next_block_ = batches.back().block + 1;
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
    advance_heap();
}

[[gnu::noinline]] void CallStream::advance_heap() {
    std::ranges::pop_heap(heap_, is_later);
    Batch& batch = heap_.back();
    if (++batch.next == batch.calls.size() && !batch.is_last) refill(batch);
    if (batch.next < batch.calls.size()) {
        std::ranges::push_heap(heap_, is_later);
    } else {
        heap_.pop_back();
    }
}

[[gnu::noinline]] uint32_t CallStream::lane_of(const Call& call) {
    auto [lane, added] = lane_ids_.try_emplace(call.stack_key(selection_.trace()), lanes_.size());
    if (added) {
        lanes_.push_back({call.track, call.stack});
        open_calls_.emplace_back();
        first_moved_.push_back(SIZE_MAX);
    }
    return lane->second;
}

// Finds the call's lane, and tells a call's first span from its later ones.
bool CallStream::is_new(Call& call) {
    if (lanes_.empty() || lanes_[lane_].track != call.track || lanes_[lane_].stack != call.stack)
        lane_ = lane_of(call);
    call.lane = lane_;
    if (!call.begins && continues(call)) return false;
    std::vector<OpenCall>& open = open_calls_[call.lane];
    call.depth = std::min<size_t>(call.depth, open.size());
    open.erase(open.begin() + call.depth, open.end());
    call.nested_depth = open.empty() ? 0 : open.back().nested_depth;
    const uint32_t callees_depth = depth_below(open.empty() ? nullptr : &open.back(), call.name);
    OpenCall& opened = open.emplace_back();
    opened.start = call.start;
    opened.name = call.name;
    opened.nested_depth = callees_depth;
    moved_callers_ =
        call.depth - std::min<size_t>(std::exchange(first_moved_[call.lane], SIZE_MAX), call.depth);
    return true;
}

[[gnu::noinline]] bool CallStream::continues(const Call& call) {
    std::vector<OpenCall>& open = open_calls_[call.lane];
    if (call.depth >= open.size()) return false;
    const auto expected = open.begin() + call.depth;
    const auto found = std::find_if(expected, open.end(), [&](const OpenCall& each) {
        return each.start == call.start && each.name == call.name;
    });
    if (found == open.end()) return false;
    if (found == expected) return true;
    // The call has outlived the calls in between.
    open.erase(expected, found);
    for (size_t depth = call.depth; depth < open.size(); depth++)
        open[depth].nested_depth = depth_below(depth == 0 ? nullptr : &open[depth - 1], open[depth].name);
    first_moved_[call.lane] = std::min<size_t>(first_moved_[call.lane], call.depth);
    return true;
}

uint32_t CallStream::depth_below(const OpenCall* caller, NameId name) const {
    return (caller != nullptr ? caller->nested_depth : 0) + (selection_.trace().names[name].crosses ? 0 : 1);
}

// What is rare stays out of line, so that the rest needs few registers.
[[gnu::flatten]] const Call* CallStream::next() {
    do {
        if (needs_block()) admit_blocks();
        if (heap_.empty()) return nullptr;
        take_earliest();
    } while (!is_new(current_));
    return &current_;
}

}  // namespace luge::analysis
