#include "trace/track_writer.h"

#include <algorithm>
#include <array>

#include "trace/block.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

constexpr size_t kFirstRoom = 64;
// Switches and notes can be large, so they end a block by their bytes.
constexpr size_t kBulkyBytes = 1 << 20;

// Each start is given relative to the one before it, which keeps deep stacks small.
void append_frames(std::string& out, std::span<const Frame> frames, Nanos now) {
    append_varint(out, frames.size());
    Nanos previous = now;
    for (const Frame& frame : frames) {
        append_varint(out, uint64_t{frame.name} * 2 + frame.inherited);
        append_varint(out, protozero::encode_zigzag64(frame.start - previous));
        append_varint(out, std::max<Nanos>(frame.paused, 0));
        previous = frame.start;
    }
}

template <typename Container>
void release(Container& container) {
    Container().swap(container);
}

}  // namespace

TrackWriter::TrackWriter(FileWriter& file, TrackId track, uint32_t clock_step_ns, size_t block_events)
    : file_(&file),
      track_(track),
      step_(std::clamp(clock_step_ns, 1U, kMaxClockStep)),
      block_events_(block_events) {
    long_delta_ns_ = uint64_t{kLongDelta} * step_;
    step_reciprocal_ = ((uint64_t{1} << 32) + step_ - 1) / step_;
}

void TrackWriter::switch_stack(StackId stack, std::span<const Frame> resumed, Nanos time) {
    add_event(kOpSwitch, time);
    const size_t kept = stack == stack_ ? std::ranges::mismatch(frames_, resumed).in1 - frames_.begin() : 0;
    if (stack == stack_) add_dropped_calls(kept, resumed);
    append_varint(extras_, stack);
    append_varint(extras_, kept);
    append_frames(extras_, resumed.subspan(kept), now_);
    // A copy, since `resumed` may be a part of frames().
    frames_ = std::vector<Frame>(resumed.begin(), resumed.end());
    carried_ = kept == frames_.size() ? std::min(carried_, kept) : frames_.size();
    stack_ = stack;
    end_block_if_bulky();
}

void TrackWriter::note(uint32_t type, std::string_view bytes, Nanos time) {
    add_note(type, bytes, time);
    end_block_if_bulky();
}

Nanos TrackWriter::exit_outer(size_t above, Nanos time, Ending ending) {
    if (above == 0) return exit(time, ending);
    add_event(kOpOuterExit, time);
    append_varint(extras_, above);
    append_varint(extras_, static_cast<uint8_t>(ending));
    const size_t depth = frames_.size() - 1 - above;
    if (depth < carried_) {
        add_call_end(depth, static_cast<Outcome>(ending));
        carried_--;
    }
    const Nanos duration = now_ - frames_[depth].start - frames_[depth].paused;
    frames_.erase(frames_.begin() + static_cast<ptrdiff_t>(depth));
    moved_frames_ += above;
    if (moved_frames_ > std::max(kBlockEvents, 2 * block_depth_)) end_block();
    return duration;
}

void TrackWriter::enter_with(NameId name, std::string_view arguments, Nanos time) {
    add_entry_with(name, arguments, time);
    end_block_if_bulky();
}

void TrackWriter::instant(NameId name, std::string_view arguments, Nanos time) {
    add_entry_with(name, arguments, time);
    exit(time);
    end_block_if_bulky();
}

// Readers look for a call's arguments in the block of its entry.
void TrackWriter::add_entry_with(NameId name, std::string_view arguments, Nanos time) {
    if (events_ >= block_limit()) end_block();
    enter(name, time);
    keep_together(2);
    if (!arguments.empty()) add_note(kArgumentsNote, arguments, time);
}

Nanos TrackWriter::exit_with(std::string_view result, Nanos time) {
    if (result.empty()) return exit(time);
    if (events_ >= block_limit()) end_block();
    add_last_note(kResultNote, result, call_end_results_, time);
    const Nanos duration = exit(time);
    end_block_if_bulky();
    return duration;
}

Nanos TrackWriter::exit_to(std::string_view caller, std::string_view result, Nanos time, Ending ending) {
    if (events_ >= block_limit()) end_block();
    add_last_note(kCallerNote, caller, call_end_callers_, time);
    if (!result.empty()) add_last_note(kResultNote, result, call_end_results_, time);
    const Nanos duration = exit(time, ending);
    end_block_if_bulky();
    return duration;
}

// The list of call ends repeats the notes before an exit, for a reader of the block in which the call began.
void TrackWriter::add_last_note(uint32_t type, std::string_view bytes, std::string& repeated, Nanos time) {
    add_note(type, bytes, time);
    keep_together(1);
    if (frames_.size() > carried_) return;
    append_varint(repeated, call_ends_header_.items);
    append_varint(repeated, bytes.size());
    repeated += bytes;
}

// Makes sure that that many more events will be in this block.
void TrackWriter::keep_together(size_t events) {
    if (room_ >= events_ + events) return;
    room_ = events_ + events;
    ops_.resize(std::max(room_, ops_.size()));
    deltas_.resize(ops_.size());
}

void TrackWriter::add_note(uint32_t type, std::string_view bytes, Nanos time) {
    add_event(kOpNote, time);
    bytes = bytes.substr(0, kMaxNoteBytes);
    std::array<char, size_t{2} * protozero::max_varint_length> head;
    int size = protozero::add_varint_to_buffer(head.data(), type);
    size += protozero::add_varint_to_buffer(head.data() + size, bytes.size());
    notes_.append(head.data(), size).append(bytes);
}

void TrackWriter::flush() {
    if (pending()) end_block();
    release(ops_);
    release(deltas_);
    for (std::string* column :
         {&context_, &extras_, &notes_, &call_ends_, &call_end_results_, &call_end_callers_})
        release(*column);
    if (frames_.size() < frames_.capacity() / 4) frames_.shrink_to_fit();
}

uint8_t TrackWriter::add_long_delta(Nanos time) {
    if (time < now_) return 0;
    const Nanos steps = (time - now_) / step_;
    now_ += steps * step_;
    append_varint(extras_, steps - kLongDelta);
    return kLongDelta;
}

void TrackWriter::add_far_enter(NameId name, Nanos time) {
    add_event(kOpFarEnter, time);
    append_varint(extras_, name);
}

// Lets a reader of the block in which this call began learn its duration without decoding up to here.
void TrackWriter::add_call_end(size_t depth, Outcome outcome) {
    const Frame& frame = frames_[depth];
    const std::span<const Frame> callers = frames().first(depth);
    const size_t first_with_start =
        std::ranges::lower_bound(callers, frame.start, {}, &Frame::start) - callers.begin();
    append_varint(call_ends_, stack_);
    append_varint(call_ends_, depth - first_with_start);
    append_varint(call_ends_, frame.name);
    append_varint(call_ends_, now_ - block_start_);
    append_varint(call_ends_, std::max<Nanos>(now_ - frame.start, 0));
    append_varint(call_ends_, std::max<Nanos>(frame.paused, 0));
    append_varint(call_ends_, static_cast<uint8_t>(outcome));
    call_ends_header_.items++;
    call_ends_header_.from = std::min(call_ends_header_.from, frame.start);
}

void TrackWriter::add_dropped_calls(size_t kept, std::span<const Frame> resumed) {
    size_t next = kept;
    for (size_t depth = kept; depth < frames_.size(); depth++) {
        const Frame& frame = frames_[depth];
        if (next < resumed.size() && resumed[next].name == frame.name && resumed[next].start == frame.start) {
            next++;
        } else {
            add_call_end(depth, Outcome::kDropped);
        }
    }
}

// A block repeats the open frames, so it must outweigh them for deep recursion to take linear space.
size_t TrackWriter::block_limit() const { return std::max(block_events_, 2 * block_depth_); }

void TrackWriter::make_room(Nanos time) {
    if (events_ >= block_limit()) end_block();
    if (events_ == 0) begin_block(time);
    room_ = std::min(block_limit(), std::max({kFirstRoom, 2 * events_, ops_.size()}));
    if (room_ > ops_.size()) {
        ops_.resize(room_);
        deltas_.resize(room_);
    }
}

void TrackWriter::end_block_if_bulky() {
    if (extras_.size() + notes_.size() > kBulkyBytes + 2 * context_.size()) end_block();
}

void TrackWriter::begin_block(Nanos time) {
    // While calls are open, a block begins where the last one ended, so that their time adds up.
    if (frames_.empty()) now_ = std::max(now_, time);
    block_start_ = now_;
    block_depth_ = carried_ = frames_.size();
    append_varint(context_, step_);
    append_varint(context_, stack_);
    append_frames(context_, frames_, now_);
    call_ends_header_ = {.type = BlockType::kCallEnds, .track = track_, .from = now_};
}

void TrackWriter::end_block() {
    thread_local std::string blocks;
    blocks.clear();
    if (call_ends_header_.items > 0) {
        std::string start;
        append_varint(start, now_ - block_start_);
        call_ends_.insert(0, start);
        call_ends_header_.to = now_;
        append_block(blocks, call_ends_header_, {{call_ends_}, {call_end_results_}, {call_end_callers_}});
    }
    append_block(blocks,
                 {.type = BlockType::kEvents,
                  .track = track_,
                  .from = block_start_,
                  .to = now_,
                  .items = static_cast<uint32_t>(events_),
                  .calls = calls_},
                 {{context_},
                  {bytes_of(ops_.data(), events_)},
                  {bytes_of(deltas_.data(), events_), Column::kNoisy},
                  {extras_},
                  {notes_}});
    file_->write_blocks(blocks);
    blocks_++;
    events_ = room_ = moved_frames_ = calls_ = 0;
    for (std::string* column :
         {&context_, &extras_, &notes_, &call_ends_, &call_end_results_, &call_end_callers_})
        column->clear();
}

}  // namespace luge::trace
