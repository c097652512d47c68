#include "recorder/drain/probe_records.h"

#include <algorithm>
#include <array>

#include "trace/sample_note.h"

namespace luge::recorder {
namespace {

using channel::Probe;
using channel::Record;
using trace::Nanos;

constexpr bool is(Record record, Probe kind) { return record.kind() == static_cast<unsigned>(kind); }

// The four kinds that read_calls() handles are the lowest, so that one comparison rejects any other.
constexpr unsigned kCallKinds = 4;
static_assert(std::ranges::all_of(std::array{Probe::kEnter, Probe::kExit, Probe::kTailCall, Probe::kJump},
                                  [](Probe kind) { return static_cast<unsigned>(kind) < kCallKinds; }));

// Returns false if the payload is not that of a chosen call.
bool enter_chosen(ThreadTrack& track, uint32_t payload, uint64_t stack, Nanos time) {
    const FunctionTable& functions = track.context().functions;
    const auto [counter, shift] = channel::ChosenCall::from(payload);
    if (shift > channel::ChosenCall::kMostShift || counter >= functions.counted_names().size()) return false;
    // A pending tail call has most likely gone to an earlier call, which was counted.
    if (shift != 0) track.builder().end_pending_jump();
    track.builder().enter(functions.counted_function(counter), functions.counted_names()[counter], stack,
                          time);
    if (shift != 0)
        track.builder().writer().note(trace::kWeightNote, trace::weight_note(uint64_t{1} << shift), time);
    track.add_timed_calls(1);
    return true;
}

// The runtime cannot tell whether a jump leaves its function, and so ends a chosen call at every jump.
void read_jump(ThreadTrack& track, uint32_t target, uint64_t stack, Nanos time) {
    if (!track.builder().jump(target, stack, time) &&
        track.context().functions.is_demoted(track.builder().calls().back().function))
        track.builder().exit(stack, time);
}

template <bool kHasScope>
size_t read_calls(std::span<const Record> run, TracedThread& thread) {
    const DrainContext& context = thread.track.context();
    StackBuilder& builder = thread.track.builder();
    const bool is_paused = thread.labels.is_paused();
    const ClockLine clock = context.clock;
    const Nanos latest = context.now + kLatestAfterRoundStart;
    FunctionTable& functions = context.functions;
    const size_t function_count = is_paused ? 0 : functions.size();
    Nanos time = thread.track.time();
    uint64_t entries = 0;
    const Record* next = run.data();
    for (const Record* end = next + run.size(); next != end; next++) {
        __builtin_prefetch(next + kPrefetchedRecords);
        const Record record = *next;
        const uint64_t stack = record.stack();
        if (record.kind() >= kCallKinds || stack == 0) [[unlikely]]
            break;
        const Nanos stamped = clock(record.ticks());
        if (stamped >= time && stamped <= latest) [[likely]]
            time = stamped;
        const uint32_t payload = record.payload();
        if (is(record, Probe::kExit)) {
            builder.exit(stack, time, payload);
        } else if (is(record, Probe::kEnter)) {
            if (payload >= function_count) [[unlikely]] {
                if (is_paused)
                    builder.end_pending_jump();
                else if (!enter_chosen(thread.track, payload, stack, time))
                    break;
                continue;
            }
            if (kHasScope && thread.track.skips_entry(payload, stack, time)) continue;
            // Below kFirstCounterState, a function's state is the id of its name.
            uint32_t state = functions.state(payload);
            if (state >= kFirstCounterState) [[unlikely]] {
                if (state == kUnnamedState) state = functions.name(payload);
                if (state >= kFirstCounterState) {
                    thread.counts.add_entry(state - kFirstCounterState);
                    continue;
                }
            }
            entries++;
            if (const Record after = next + 1 != end ? next[1] : record;
                is(after, Probe::kExit) && after.stack() == stack) {
                const Nanos left = clock(after.ticks());
                if (left <= latest &&
                    builder.try_add_leaf(payload, state, stack, time, left, after.payload())) [[likely]] {
                    time = left;
                    next++;
                    continue;
                }
            }
            builder.enter(payload, state, stack, time);
        } else if (is(record, Probe::kTailCall)) {
            builder.tail_call(payload, stack, time);
        } else {
            read_jump(thread.track, payload, stack, time);
        }
    }
    thread.track.advance_to(time);
    thread.track.add_timed_calls(entries);
    return next - run.data();
}

}  // namespace

size_t read_probe_records(std::span<const Record> run, TracedThread& thread) {
    return thread.track.context().scope.is_narrow() ? read_calls<true>(run, thread)
                                                    : read_calls<false>(run, thread);
}

}  // namespace luge::recorder
