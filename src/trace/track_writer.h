// Encodes the events of one track, and keeps its stack of open calls. One thread at a time may use it.
//
// An event is an op and a time delta, each in a column of its own, so entering and leaving a call are a
// few stores. Everything rarer is out of line. Times must not decrease, and are multiples of the clock step.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/file_writer.h"
#include "trace/layout.h"
#include "trace/model.h"

namespace luge::trace {

class TrackWriter {
public:
    static constexpr size_t kBlockEvents = 128 << 10;

    TrackWriter(FileWriter& file, TrackId track, uint32_t clock_step_ns, size_t block_events = kBlockEvents);

    [[gnu::always_inline]] void enter(NameId name, Nanos time) {
        if (name < kNearNames) [[likely]] {
            add_event(kOpFirstEnter + name, time);
        } else {
            add_far_enter(name, time);
        }
        calls_++;
        Frame& frame = frames_.emplace_back();
        frame.name = name;
        frame.start = now_;
    }

    // Closes the innermost call and returns how long it ran. Does nothing if no call is open.
    Nanos exit(Nanos time, Ending ending = Ending::kReturned) {
        if (frames_.empty()) [[unlikely]]
            return 0;
        add_event(static_cast<uint16_t>(ending), time);
        if (frames_.size() <= carried_) [[unlikely]] {
            carried_ = frames_.size() - 1;
            add_call_end(carried_, static_cast<Outcome>(ending));
        }
        const Nanos duration = now_ - frames_.back().start - frames_.back().paused;
        frames_.pop_back();
        return duration;
    }

    // As enter() and exit(), but without touching the stack. Returns nothing, and does nothing, where it
    // would have to do more than store two short events.
    [[gnu::always_inline]] std::optional<Nanos> try_add_leaf(NameId name, Nanos start, Nanos end) {
        const auto before = static_cast<uint64_t>(start - now_), inside = static_cast<uint64_t>(end - start);
        if (events_ + 2 > room_ || name >= kNearNames || before >= long_delta_ns_ || inside >= long_delta_ns_)
            [[unlikely]]
            return std::nullopt;
        uint16_t* ops = &ops_[events_];
        uint8_t* deltas = &deltas_[events_];
        const uint64_t reciprocal = step_reciprocal_;
        events_ += 2;
        calls_++;
        now_ = end;
        ops[0] = kOpFirstEnter + name;
        ops[1] = static_cast<uint16_t>(Ending::kReturned);
        deltas[0] = (before * reciprocal) >> 32;
        deltas[1] = (inside * reciprocal) >> 32;
        return inside;
    }

    // Closes a call that has that many open calls above it, which stay open. Returns how long it ran.
    Nanos exit_outer(size_t above, Nanos time, Ending ending = Ending::kReturned);
    // `arguments` is made with append_argument.
    void enter_with(NameId name, std::string_view arguments, Nanos time);
    // `result` is made with append_argument too. A call must be open.
    Nanos exit_with(std::string_view result, Nanos time);
    // The same with a kCallerNote. The result may be empty.
    Nanos exit_to(std::string_view caller, std::string_view result, Nanos time, Ending ending);
    // A call that takes no time.
    void instant(NameId name, std::string_view arguments, Nanos time);

    // Suspends the open calls and goes on with `resumed`, outermost first. With the current stack's id, this
    // replaces its frames, and those that `resumed` begins with simply stay open.
    void switch_stack(StackId stack, std::span<const Frame> resumed, Nanos time);
    // Bytes beyond kMaxNoteBytes are dropped.
    void note(uint32_t type, std::string_view bytes, Nanos time);
    // After an event: lets the block grow by that many more before it ends.
    void keep_together(size_t events);
    // Ends the block, and gives its memory back. The destructor does not do this.
    void flush();
    // Ends the block, and keeps its memory for the next.
    void cut() {
        if (pending()) end_block();
    }
    // Takes over, before any event, from a writer of the same track that had this stack and these frames at
    // the end of a block.
    void carry_on(StackId stack, std::span<const Frame> frames, Nanos time) {
        stack_ = stack;
        frames_.assign(frames.begin(), frames.end());
        now_ = time;
    }

    std::span<const Frame> frames() const { return frames_; }
    StackId stack() const { return stack_; }
    Nanos time() const { return now_; }
    bool pending() const { return events_ > 0; }
    uint64_t blocks() const { return blocks_; }

private:
    void add_event(uint16_t op, Nanos time) {
        if (events_ == room_) [[unlikely]]
            make_room(time);
        const auto elapsed = static_cast<uint64_t>(time - now_);
        const size_t index = events_++;
        ops_[index] = op;
        if (elapsed < long_delta_ns_) [[likely]] {
            now_ = time;
            deltas_[index] = (elapsed * step_reciprocal_) >> 32;
        } else {
            deltas_[index] = add_long_delta(time);
        }
    }

    void add_note(uint32_t type, std::string_view bytes, Nanos time);
    void add_last_note(uint32_t type, std::string_view bytes, std::string& repeated, Nanos time);
    void add_entry_with(NameId name, std::string_view arguments, Nanos time);
    uint8_t add_long_delta(Nanos time);
    void add_far_enter(NameId name, Nanos time);
    void add_call_end(size_t depth, Outcome outcome);
    void add_dropped_calls(size_t kept, std::span<const Frame> resumed);
    void make_room(Nanos time);
    void end_block_if_bulky();
    size_t block_limit() const;
    void begin_block(Nanos time);
    void end_block();

    size_t events_ = 0;
    size_t room_ = 0;  // make_room() runs when there are this many events
    Nanos now_ = 0;
    uint64_t long_delta_ns_;
    uint64_t step_reciprocal_;  // 2^32 / step, rounded up: a multiplication in place of a division
    size_t carried_ = 0;        // the outer frames that were entered before this block or the last switch
    uint32_t calls_ = 0;
    std::vector<uint16_t> ops_;
    std::vector<uint8_t> deltas_;
    std::vector<Frame> frames_;

    FileWriter* file_;
    TrackId track_;
    uint32_t step_;
    size_t block_events_;
    StackId stack_ = 0;
    Nanos block_start_ = 0;
    size_t block_depth_ = 0;
    size_t moved_frames_ = 0;  // by this block's outer exits; each costs a reader a span
    uint64_t blocks_ = 0;
    std::string context_;
    std::string extras_;
    std::string notes_;
    std::string call_ends_;
    std::string call_end_results_;
    std::string call_end_callers_;
    BlockHeader call_ends_header_;
};

}  // namespace luge::trace
