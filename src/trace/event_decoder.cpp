#include "trace/event_decoder.h"

#include <algorithm>
#include <cstring>

#include "trace/varint.h"

namespace luge::trace {
namespace {

// The open spans need no stack of their own: until a span closes, its `descendants` holds the index of its
// caller.
class Decoder {
public:
    Decoder(const TraceFile& file, const Block& block, const EventColumns& columns,
            std::vector<Span>& storage, SpanExtras& found)
        : file_(file),
          block_(block),
          columns_(columns),
          storage_(storage),
          found_(found),
          extras_(columns[kExtraColumn]),
          note_column_(columns[kNoteColumn]) {}

    std::span<Span> decode() {
        const BlockHeader& header = block_.header;
        if (columns_[kOpColumn].size() != header.items * sizeof(Op) ||
            columns_[kDeltaColumn].size() != header.items || header.calls > header.items) {
            throw DamagedBlock("the columns differ in length");
        }
        VarintReader context(columns_[kContextColumn]);
        step_ = static_cast<Nanos>(context.read(kMaxClockStep));
        if (step_ == 0) throw DamagedBlock("the clock step is 0");
        State state{.now = header.from, .stack = static_cast<StackId>(context.read(UINT32_MAX))};
        make_room(header.calls);
        state = open_frames(state, context);
        state = replay(state);
        while (state.depth > 0) close(state, block_.ends_track ? Outcome::kUnfinished : Outcome::kUnknown);
        return {storage_.data(), state.count};
    }

private:
    // The state is passed by value to whatever is not inlined, which lets it stay in registers.
    struct State {
        Nanos now = 0;
        Span* spans = nullptr;
        StackId stack = 0;
        uint32_t count = 0;
        uint32_t depth = 0;
        uint32_t innermost = 0;
    };

    State replay(State state) {
        // Copies, which the compiler need not load again after each store to a span.
        const char* const ops = columns_[kOpColumn].data();
        const std::string_view deltas = columns_[kDeltaColumn];
        const std::span<const NameId> names = file_.names;
        const Nanos step = step_;
        for (size_t event = 0; event < deltas.size(); event++) {
            const auto delta = static_cast<uint8_t>(deltas[event]);
            if (delta != kLongDelta) [[likely]] {
                state.now += delta * step;
            } else {
                state.now += long_delta(state.now);
            }
            uint16_t op = 0;
            std::memcpy(&op, ops + event * sizeof op, sizeof op);
            if (const size_t name = size_t{op} - kOpFirstEnter; name < names.size()) {
                open(state, names[name]);
            } else if (op <= kOpUnfinished) [[likely]] {
                if (state.depth == 0) throw DamagedBlock("a call ends that is not open");
                close(state, static_cast<Outcome>(op));
            } else if (op == kOpNote) {
                add_note(state.now, state.depth, state.innermost);
            } else {
                state = rare_event(state, op);
            }
        }
        check_time(state.now);
        return state;
    }

    // Short deltas alone cannot overflow, so only the other steps need this.
    void check_time(Nanos now) const {
        if (now > block_.header.to) throw DamagedBlock("an event lies after the end of its block");
    }

    Span& open(State& state, NameId name) const {
        if (state.count == room_) throw DamagedBlock("a block has more calls than its header says");
        Span& span = state.spans[state.count];
        span.from = span.start = state.now;
        span.paused = 0;
        span.name = name;
        span.stack = state.stack;
        span.depth = state.depth++;
        span.descendants = state.innermost;
        span.begins_call = true;
        span.inherited = false;
        span.outcome = Outcome::kReturned;
        span.selected = true;
        state.innermost = state.count++;
        return span;
    }

    static void close(State& state, Outcome outcome) {
        Span& span = state.spans[state.innermost];
        span.to = span.end = state.now;
        span.outcome = outcome;
        state.innermost = std::exchange(span.descendants, state.count - state.innermost - 1);
        state.depth--;
    }

    [[gnu::noinline]] Nanos long_delta(Nanos now) {
        check_time(now);
        const uint64_t steps = extras_.read() + kLongDelta;
        Nanos delta = 0;
        if (__builtin_mul_overflow(steps, step_, &delta) || delta > 2 * kMaxTime)
            throw DamagedBlock("a time is out of range");
        return delta;
    }

    [[gnu::noinline]] void add_note(Nanos now, uint32_t depth, uint32_t innermost) {
        check_time(now);
        Note& note = found_.notes.emplace_back();
        note.time = now;
        note.type = note_column_.read(UINT32_MAX);
        note.bytes = note_column_.read_bytes();
        if (depth > 0) note.span = innermost;
    }

    [[gnu::noinline]] State rare_event(State state, uint16_t op) {
        check_time(state.now);
        if (op >= kOpFirstEnter) {
            open(state, kLostName);
        } else if (op == kOpFarEnter) {
            open(state, file_.name(extras_.read()));
        } else if (op == kOpOuterExit) {
            return close_outer(state);
        } else if (op == kOpSwitch) {
            const auto stack = static_cast<StackId>(extras_.read(UINT32_MAX));
            const uint64_t kept = extras_.read(stack == state.stack ? state.depth : 0);
            while (state.depth > kept) close(state, Outcome::kUnknown);
            state.stack = stack;
            return open_frames(state, extras_);
        }
        return state;
    }

    State close_outer(State state) {
        if (state.depth == 0) throw DamagedBlock("a call ends that is not open");
        const uint64_t above = extras_.read(state.depth - 1);
        const auto outcome = static_cast<Outcome>(extras_.read(kOpUnfinished));
        make_room(above);
        state.spans = storage_.data();
        found_.moves.resize(found_.moves.size() + above);
        const std::span<Move> moves = std::span(found_.moves).last(above);
        for (size_t left = above; left-- > 0; close(state, Outcome::kUnknown))
            moves[left].from = state.innermost;
        close(state, outcome);
        for (Move& move : moves) {
            const Span& earlier = state.spans[move.from];
            Span& span = open(state, earlier.name);
            span.begins_call = false;
            span.inherited = earlier.inherited;
            span.start = earlier.start;
            span.paused = earlier.paused;
            move.to = state.innermost;
        }
        return state;
    }

    State open_frames(State state, VarintReader& column) {
        constexpr size_t kLeastFrameBytes = 3;
        const uint64_t frames = column.read(column.remaining() / kLeastFrameBytes);
        make_room(frames);
        state.spans = storage_.data();
        Nanos start = state.now;
        for (uint64_t frame = 0; frame < frames; frame++) {
            const uint64_t name_and_flag = column.read();
            start += protozero::decode_zigzag64(column.read(4 * kMaxTime));
            if (start < -kMaxTime) throw DamagedBlock("a time is out of range");
            start = std::min(start, state.now);
            Span& span = open(state, file_.name(name_and_flag / 2));
            span.begins_call = false;
            span.inherited = name_and_flag % 2 == 1;
            span.start = start;
            span.paused = static_cast<Nanos>(std::min<uint64_t>(column.read(), state.now - start));
        }
        return state;
    }

    void make_room(uint64_t spans) {
        if (room_ + spans > kMaxBlockSpans) throw DamagedBlock("a block has too many calls");
        room_ += spans;
        if (room_ <= storage_.size()) return;
        // Some slack, or the frames at the start of each block would double the capacity.
        if (room_ > storage_.capacity()) storage_.reserve(room_ + room_ / 4);
        storage_.resize(room_);
    }

    const TraceFile& file_;
    const Block& block_;
    const EventColumns& columns_;
    std::vector<Span>& storage_;
    SpanExtras& found_;
    VarintReader extras_;
    VarintReader note_column_;
    Nanos step_ = 1;
    uint32_t room_ = 0;
};

}  // namespace

std::span<Span> decode_events(const TraceFile& file, const Block& block, const EventColumns& columns,
                              std::vector<Span>& storage, SpanExtras& extras) {
    return Decoder(file, block, columns, storage, extras).decode();
}

bool list_names(const TraceFile& file, const EventColumns& columns, std::vector<NameId>& names) {
    thread_local std::vector<uint8_t> seen;
    seen.assign(size_t{UINT16_MAX} + 1, 0);
    uint8_t* const is_seen = seen.data();
    const std::string_view ops = columns[kOpColumn];
    size_t all_bits = 0;  // no op is greater
    for (size_t at = 0; at + sizeof(Op) <= ops.size(); at += sizeof(Op)) {
        uint16_t op = 0;
        std::memcpy(&op, ops.data() + at, sizeof op);
        is_seen[op] = 1;
        all_bits |= op;
    }
    if (is_seen[kOpSwitch] != 0 || is_seen[kOpFarEnter] != 0) return false;
    for (size_t op = kOpFirstEnter; op <= all_bits; op++)
        if (is_seen[op] != 0) names.push_back(file.name(op - kOpFirstEnter));

    VarintReader context(columns[kContextColumn]);
    context.read();  // the clock step
    context.read();  // the stack
    for (uint64_t frames = context.read(); frames > 0; frames--) {
        names.push_back(file.name(context.read() / 2));
        context.read();  // its start
        context.read();  // its paused time
    }
    return true;
}

}  // namespace luge::trace
