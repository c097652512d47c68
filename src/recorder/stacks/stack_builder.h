// Rebuilds one thread's calls from its records, which carry stack pointers and no nesting.
//
// A frame is known by the stack pointer at its entry, where its return address lies; its exits see the same
// value. Frames with one stack pointer are a chain of tail calls, and end together. A frame at a higher
// address than its parent is "raised": a signal handler on an alternate stack.
//
// Phases lie among the frames, but have no stack pointer: they end only when they are stopped, and may
// outlive the frames that enclose them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "recorder/base/packing.h"
#include "recorder/stacks/call_meter.h"
#include "recorder/stacks/scope.h"
#include "trace/track_writer.h"

namespace luge::recorder {

// Tells where a jump or a return goes from the low 32 bits of its target.
class JumpTargets {
public:
    JumpTargets() = default;
    // The flag must outlive this. Until it is set, no function's result is recorded.
    explicit JumpTargets(const bool& has_results) : has_results_(&has_results) {}
    virtual ~JumpTargets() = default;

    // False spares a call of unseen_result() at each tail call.
    bool has_results() const { return has_results_ != nullptr && *has_results_; }
    // Whether it stays in the function, as a `switch` does.
    virtual bool is_inside(uint32_t function, uint32_t target) const = 0;
    virtual bool leads_to(uint32_t caller, uint32_t target, uint32_t callee) const = 0;
    // Whether it goes to a library whose calls an adapter reports.
    virtual bool leads_to_adapter(uint32_t /*caller*/, uint32_t /*target*/) const { return false; }
    // The demoted function that it lies in.
    virtual std::optional<trace::NameId> counted_function_at(uint32_t /*target*/) const { return {}; }
    // What stands for the function's result if it leaves for code whose exit is not seen. Empty if its result
    // is not recorded.
    virtual std::string unseen_result(uint32_t /*function*/) const { return {}; }

private:
    const bool* has_results_ = nullptr;
};

struct OpenCall {
    uint64_t stack;
    uint32_t function;
    trace::NameId name;
};

// The frames of a stack that is not running. The two vectors run in parallel, outermost first.
struct ParkedFrames {
    std::vector<OpenCall> calls;
    std::vector<trace::Frame> frames;
    trace::Nanos since = 0;

    // Removes the calls of these functions, and those that ended in a tail call to one.
    void drop(const std::function<bool(uint32_t function)>& unwanted);
    void pack(Packer& packer) const { packer.add(calls, frames); }
    void unpack(Unpacker& unpacker, size_t function_count);
};

class StackBuilder {
public:
    // Its low 32 bits, if the call was seen to return.
    using ReturnAddress = std::optional<uint32_t>;

    // With `notes_callers`, a call that does not return to the call below it gets a kCallerNote.
    StackBuilder(trace::TrackWriter writer, const JumpTargets& targets, bool notes_callers = false);

    // Where finished calls are reported, or null.
    void set_meter(CallMeter* meter) { meter_ = meter; }
    CallMeter* meter() const { return meter_; }

    [[gnu::always_inline]] void enter(uint32_t function, trace::NameId name, uint64_t stack,
                                      trace::Nanos time) {
        if (stack >= usual_below_) [[unlikely]]
            prepare_unusual_entry({stack, function, name}, time);
        // Field by field: a copy of a whole OpenCall would wait for the stores that had just built it.
        OpenCall& call = calls_.emplace_back();
        call.stack = usual_below_ = stack;
        call.function = function;
        call.name = name;
        writer_.enter(name, time);
    }

    [[gnu::always_inline]] void exit(uint64_t stack, trace::Nanos time, ReturnAddress to = {}) {
        if (stack != usual_below_) [[unlikely]] {
            if (!prepare_unusual_exit(stack, time)) return;
        }
        if (notes_callers_) return close_chain(time, trace::Ending::kReturned, to);
        do close(time, trace::Ending::kReturned);
        while (usual_below_ == stack);
    }

    // Most calls call nothing. This does both enter() and exit() for such a leaf, or returns false and does
    // nothing.
    [[gnu::always_inline]] bool try_add_leaf(uint32_t function, trace::NameId name, uint64_t stack,
                                             trace::Nanos start, trace::Nanos end, uint32_t return_address) {
        if (stack >= usual_below_) [[unlikely]]
            return false;
        if (notes_callers_ && !lies_in_call(calls_.size() - 1, return_address)) return false;
        const std::optional<trace::Nanos> duration = writer_.try_add_leaf(name, start, end);
        if (duration && meter_ != nullptr) meter_->add_call(function, name, *duration, end);
        return duration.has_value();
    }

    void enter_with(OpenCall call, std::string_view arguments, trace::Nanos time);
    // A chain of tail calls shares one raw result. `result_of` decodes it by each function's own signature.
    template <typename ResultOf>
    void exit_with(uint64_t stack, trace::Nanos time, ReturnAddress to, ResultOf result_of) {
        if (stack == usual_below_ || prepare_unusual_exit(stack, time)) close_chain_with(time, to, result_of);
    }

    // Whether the caller ends here or later is known only from the next record.
    void tail_call(uint32_t callee, uint64_t stack, trace::Nanos time);
    // An indirect jump or one to the PLT, which may be a tail call. Returns false if it belongs to the
    // innermost call and stays inside that function.
    bool jump(uint32_t target, uint64_t stack, trace::Nanos time);
    // Returns true if the entry lies outside the scope. The caller must then not call enter() for it.
    bool skips_entry(uint32_t function, uint64_t stack, bool is_root, Scope scope, trace::Nanos time);
    // For an entry that opens no frame, such as a counted one. A pending jump has then ended its caller.
    void end_pending_jump() {
        if (jump_.pending) end_at_jump();
    }
    // The stack pointer has moved from `from` up to `to`, past frames that will never return.
    void unwind(uint64_t from, uint64_t to, trace::Nanos time);

    [[gnu::always_inline]] void start_phase(trace::NameId name, trace::Nanos time) {
        end_pending_jump();
        writer_.enter(name, time);
        Phase& phase = phases_.emplace_back();
        phase.name = name;
        phase.calls_below = calls_below_phase_ = calls_.size();
    }

    // Ends the innermost open phase of that name, if there is one.
    [[gnu::always_inline]] void stop_phase(trace::NameId name, trace::Nanos time) {
        if (calls_.size() != calls_below_phase_ || phases_.back().name != name || jump_.pending) [[unlikely]]
            return stop_unusual_phase(name, time);
        const trace::Nanos duration = writer_.exit(time);
        if (meter_ != nullptr) meter_->add_phase(name, duration, time);
        phases_.pop_back();
        update_innermost_phase();
    }

    // An adapter's calls are phases with values. One that wraps a function has the stack pointer at its
    // entry, so that a caller which has left by a tail call lasts as long. For the others, `stack` is 0.
    void start_reported(trace::NameId name, uint64_t stack, std::string_view arguments, trace::Nanos time);
    void stop_reported(trace::NameId name, uint64_t stack, std::string_view result, trace::Nanos time);

    void add_instant(trace::NameId name, std::string_view arguments, trace::Nanos time);
    // The phases that have overlapped other calls without nesting, since this was last asked.
    std::vector<trace::NameId> take_crossings() { return std::exchange(crossings_, {}); }
    // Adds a call that stands for a wait for Luge, which is not the program's time.
    void add_wait(trace::NameId name, trace::Nanos start, trace::Nanos end);

    ParkedFrames park(trace::Nanos time);
    void resume(trace::StackId stack, ParkedFrames parked, trace::Nanos time);
    void close_all(trace::Nanos time);
    // Makes the open calls count as begun before the recording, which now starts at `time`. The writer must
    // have no pending events.
    void restart(trace::Nanos time);

    // For the journal. The writer must have no pending events.
    void save(Packer& packer) const;
    // Throws an Error if a saved function's id is not below `function_count`.
    void restore(Unpacker& unpacker, size_t function_count);

    // The open calls, outermost first, without the phases.
    std::span<const OpenCall> calls() const { return std::span(calls_).subspan(1); }
    size_t depth() const { return writer_.frames().size(); }
    trace::TrackWriter& writer() { return writer_; }

private:
    // A jump that may be a tail call. Only the next record shows whether its target is timed.
    struct Jump {
        bool pending = false;
        bool knows_callee = false;
        uint32_t callee = 0;  // if it is known
        uint32_t target = 0;  // otherwise: the low bits of the address
        trace::Nanos time = 0;
    };

    struct Phase {
        trace::NameId name;
        size_t calls_below;  // how many of calls_ lie below the phase
    };

    void close(trace::Nanos time, trace::Ending ending) {
        const OpenCall& call = calls_.back();
        trace::Nanos duration = 0;
        if (calls_.size() != calls_below_phase_) [[likely]] {
            duration = writer_.exit(time, ending);
        } else {
            duration = exit_under_phases(time, ending);
        }
        if (meter_ != nullptr) meter_->add_call(call.function, call.name, duration, time);
        calls_.pop_back();
        usual_below_ = calls_.back().stack;
    }

    void close_with(std::string_view result, trace::Nanos time, trace::Ending ending, ReturnAddress to);
    void close_unwound(trace::Nanos time) { close_with({}, time, trace::Ending::kUnwound, {}); }
    bool lies_in_call(size_t index, uint32_t address) const {
        return index > 0 && targets_->is_inside(calls_[index].function, address);
    }
    std::optional<std::string> caller_note(ReturnAddress to) const;
    trace::Nanos exit_under_phases(trace::Nanos time, trace::Ending ending);
    void stop_unusual_phase(trace::NameId name, trace::Nanos time);
    void note_crossing(trace::NameId name);
    void update_innermost_phase() { calls_below_phase_ = phases_.empty() ? 0 : phases_.back().calls_below; }
    std::vector<OpenCall> calls_and_phases() const;
    void prepare_unusual_entry(OpenCall call, trace::Nanos time);
    bool prepare_unusual_exit(uint64_t stack, trace::Nanos time);
    bool ends_jump(uint32_t function, uint64_t stack) const;
    bool continues_chain(const OpenCall& call, trace::Nanos time);
    void start_jump(Jump jump);
    void end_at_jump();
    void close_chain(trace::Nanos time, trace::Ending ending, ReturnAddress to = {});
    template <typename ResultOf>
    void close_chain_with(trace::Nanos time, ReturnAddress to, ResultOf result_of) {
        const uint64_t stack = calls_.back().stack;
        while (calls_.back().stack == stack)
            close_with(result_of(calls_.back().function), time, trace::Ending::kReturned, to);
    }
    size_t last_raised();
    void set_calls(std::span<const OpenCall> calls);

    // The bound of the fast paths: an entry below it nests, and an exit at it closes the innermost frame. It
    // is that frame's stack pointer, or 0 while a jump is pending, so that one comparison covers both.
    uint64_t usual_below_;
    std::vector<OpenCall> calls_;   // the first is a sentinel for the top of the stack
    size_t calls_below_phase_ = 0;  // `calls_below` of the innermost phase, or 0
    CallMeter* meter_ = nullptr;
    bool notes_callers_;
    trace::TrackWriter writer_;
    Jump jump_;
    std::vector<size_t> raised_;  // indexes in calls_, some of them outdated
    std::vector<Phase> phases_;
    std::vector<trace::NameId> crossings_;
    const JumpTargets* targets_;
};

}  // namespace luge::recorder
