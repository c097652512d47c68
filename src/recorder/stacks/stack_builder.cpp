#include "recorder/stacks/stack_builder.h"

#include <algorithm>

#include "trace/sample_note.h"

namespace luge::recorder {

using trace::Ending;
using trace::Nanos;

namespace {

// In a list of open calls, this function id marks a phase.
constexpr uint32_t kPhaseFunction = UINT32_MAX;

constexpr uint64_t kTopOfStack = UINT64_MAX;

}  // namespace

void ParkedFrames::drop(const std::function<bool(uint32_t)>& unwanted) {
    size_t first_kept = calls.size();
    uint64_t dropped_chain = 0;
    for (size_t index = calls.size(); index-- > 0;) {
        if (calls[index].function != kPhaseFunction &&
            (unwanted(calls[index].function) || calls[index].stack == dropped_chain)) {
            dropped_chain = calls[index].stack;
            continue;
        }
        first_kept--;
        calls[first_kept] = calls[index];
        frames[first_kept] = frames[index];
    }
    calls.erase(calls.begin(), calls.begin() + static_cast<ptrdiff_t>(first_kept));
    frames.erase(frames.begin(), frames.begin() + static_cast<ptrdiff_t>(first_kept));
}

void ParkedFrames::unpack(Unpacker& unpacker, size_t function_count) {
    unpacker.get(calls, frames);
    auto unknown = [&](const OpenCall& call) {
        return (call.function >= function_count && call.function != kPhaseFunction) ||
               call.stack == kTopOfStack;
    };
    if (calls.size() != frames.size() || std::ranges::any_of(calls, unknown))
        throw Error("the recorder's journal is damaged");
}

StackBuilder::StackBuilder(trace::TrackWriter writer, const JumpTargets& targets, bool notes_callers)
    : usual_below_(kTopOfStack),
      calls_{{kTopOfStack, 0, 0}},
      notes_callers_(notes_callers),
      writer_(std::move(writer)),
      targets_(&targets) {}

void StackBuilder::enter_with(OpenCall call, std::string_view arguments, Nanos time) {
    if (call.stack >= usual_below_) prepare_unusual_entry(call, time);
    calls_.push_back(call);
    usual_below_ = call.stack;
    if (arguments.empty())
        writer_.enter(call.name, time);
    else
        writer_.enter_with(call.name, arguments, time);
}

// The note for the innermost call, if it needs one. A chain of tail calls was called as a whole.
std::optional<std::string> StackBuilder::caller_note(ReturnAddress to) const {
    const size_t below = calls_.size() - 2;
    if (!notes_callers_ || calls_[below].stack == calls_.back().stack || (to && lies_in_call(below, *to)))
        return std::nullopt;
    return trace::caller_note(to ? targets_->counted_function_at(*to) : std::nullopt);
}

void StackBuilder::close_with(std::string_view result, Nanos time, Ending ending, ReturnAddress to) {
    const std::optional<std::string> caller = caller_note(to);
    if (calls_.size() == calls_below_phase_ || (!caller && result.empty())) return close(time, ending);
    const Nanos duration =
        caller ? writer_.exit_to(*caller, result, time, ending) : writer_.exit_with(result, time);
    if (meter_ != nullptr) meter_->add_call(calls_.back().function, calls_.back().name, duration, time);
    calls_.pop_back();
    usual_below_ = calls_.back().stack;
}

void StackBuilder::prepare_unusual_entry(OpenCall call, Nanos time) {
    if (!continues_chain(call, time)) {
        end_pending_jump();
        // A new return address has replaced that of the frames at this stack pointer, so they were left in
        // some way that has no probe.
        if (call.stack == calls_.back().stack) close_chain(time, Ending::kUnwound);
    }
    if (call.stack > calls_.back().stack) {
        last_raised();
        raised_.push_back(calls_.size());
    }
}

bool StackBuilder::ends_jump(uint32_t function, uint64_t stack) const {
    return jump_.pending && stack == calls_.back().stack &&
           (jump_.knows_callee ? jump_.callee == function
                               : targets_->leads_to(calls_.back().function, jump_.target, function));
}

bool StackBuilder::skips_entry(uint32_t function, uint64_t stack, bool is_root, Scope scope, Nanos time) {
    const bool is_tail_call = ends_jump(function, stack);
    if (!is_tail_call) {
        end_pending_jump();
        if (stack == calls_.back().stack) close_chain(time, Ending::kUnwound);
    }
    if (scope.admits(calls().size(), is_root)) return false;
    // The caller lasts until the skipped call's exit, so that the skipped call's callees keep their depth.
    if (is_tail_call) {
        jump_.pending = false;
        usual_below_ = stack;
    }
    return true;
}

bool StackBuilder::continues_chain(const OpenCall& call, Nanos time) {
    if (!ends_jump(call.function, call.stack)) return false;
    jump_.pending = false;
    for (size_t index = calls_.size() - 1; calls_[index].stack == call.stack; index--) {
        if (calls_[index].function != call.function) continue;
        while (calls_.size() > index) close(time, Ending::kReturned);
        break;
    }
    return true;
}

bool StackBuilder::prepare_unusual_exit(uint64_t stack, Nanos time) {
    end_pending_jump();
    // Stack pointers fall from one raised frame to the next, so each such run can be bisected.
    last_raised();
    auto end = calls_.end();
    for (size_t run = raised_.size() + 1; run-- > 0;) {
        auto begin = calls_.begin() + static_cast<ptrdiff_t>(run == 0 ? 1 : raised_[run - 1]);
        auto below =
            std::partition_point(begin, end, [&](const OpenCall& call) { return call.stack >= stack; });
        if (below != begin && below[-1].stack == stack) {
            for (auto left = calls_.end() - below; left > 0; left--) close_unwound(time);
            return true;
        }
        end = begin;
    }
    return false;  // its entry was counted, or came before a fork that went unseen
}

void StackBuilder::tail_call(uint32_t callee, uint64_t stack, Nanos time) {
    if (stack == usual_below_ || prepare_unusual_exit(stack, time))
        start_jump({.pending = true, .knows_callee = true, .callee = callee, .time = time});
}

bool StackBuilder::jump(uint32_t target, uint64_t stack, Nanos time) {
    end_pending_jump();
    if (stack != usual_below_) return true;
    if (targets_->is_inside(calls_.back().function, target)) return false;
    start_jump({.pending = true, .target = target, .time = time});
    return true;
}

void StackBuilder::start_jump(Jump jump) {
    jump_ = jump;
    usual_below_ = 0;
}

void StackBuilder::end_at_jump() {
    jump_.pending = false;
    if (!targets_->has_results()) return close_chain(jump_.time, Ending::kReturned);
    close_chain_with(jump_.time, {}, [this](uint32_t function) { return targets_->unseen_result(function); });
}

void StackBuilder::close_chain(Nanos time, Ending ending, ReturnAddress to) {
    const uint64_t stack = calls_.back().stack;
    while (calls_.back().stack == stack) close_with({}, time, ending, to);
}

size_t StackBuilder::last_raised() {
    auto outdated = [this](size_t index) {
        return index >= calls_.size() || calls_[index].stack <= calls_[index - 1].stack;
    };
    while (!raised_.empty() && outdated(raised_.back())) raised_.pop_back();
    return raised_.empty() ? 0 : raised_.back();
}

void StackBuilder::unwind(uint64_t from, uint64_t to, Nanos time) {
    end_pending_jump();
    // Within a handler, a jump goes up the alternate stack. Any other leaves it.
    for (size_t raised = last_raised(); raised != 0 && (to < from || to >= calls_[raised].stack);
         raised = last_raised()) {
        while (calls_.size() > raised) close_unwound(time);
        from = 0;
    }
    while (calls_.back().stack <= to) close_unwound(time);
}

void StackBuilder::stop_unusual_phase(trace::NameId name, Nanos time) {
    const auto found = std::ranges::find(phases_.rbegin(), phases_.rend(), name, &Phase::name);
    if (found == phases_.rend()) return;
    // A function whose last act is a tail call to the stop lasts as long as a phase that it has started.
    if (jump_.pending && calls_[found->calls_below - 1].stack == calls_.back().stack) {
        while (calls_.size() > found->calls_below) close(jump_.time, Ending::kReturned);
        jump_.time = time;
        start_jump(jump_);
    } else {
        end_pending_jump();
    }
    const size_t above = (found - phases_.rbegin()) + calls_.size() - found->calls_below;
    if (above > 0) note_crossing(name);
    const Nanos duration = writer_.exit_outer(above, time);
    if (meter_ != nullptr) meter_->add_phase(name, duration, time);
    phases_.erase(std::prev(found.base()));
    update_innermost_phase();
}

void StackBuilder::start_reported(trace::NameId name, uint64_t stack, std::string_view arguments,
                                  Nanos time) {
    if (jump_.pending && stack == calls_.back().stack && !jump_.knows_callee &&
        targets_->leads_to_adapter(calls_.back().function, jump_.target)) {
        jump_.pending = false;
        usual_below_ = stack;
    }
    if (arguments.empty()) return start_phase(name, time);
    end_pending_jump();
    writer_.enter_with(name, arguments, time);
    phases_.push_back({name, calls_below_phase_ = calls_.size()});
}

void StackBuilder::stop_reported(trace::NameId name, uint64_t stack, std::string_view result, Nanos time) {
    end_pending_jump();
    if (result.empty() || calls_.size() != calls_below_phase_ || phases_.back().name != name) {
        stop_phase(name, time);
    } else {
        const Nanos duration = writer_.exit_with(result, time);
        if (meter_ != nullptr) meter_->add_phase(name, duration, time);
        phases_.pop_back();
        update_innermost_phase();
    }
    if (stack == usual_below_) exit(stack, time);
}

Nanos StackBuilder::exit_under_phases(Nanos time, Ending ending) {
    size_t above = 0;
    for (auto phase = phases_.rbegin(); phase != phases_.rend() && phase->calls_below == calls_below_phase_;
         ++phase, above++) {
        phase->calls_below--;
        note_crossing(phase->name);
    }
    calls_below_phase_--;
    return writer_.exit_outer(above, time, ending);
}

void StackBuilder::note_crossing(trace::NameId name) {
    constexpr size_t kRemembered = 16;
    const std::span latest = std::span(crossings_).last(std::min(crossings_.size(), kRemembered));
    if (std::ranges::count(latest, name) == 0) crossings_.push_back(name);
}

void StackBuilder::add_instant(trace::NameId name, std::string_view arguments, Nanos time) {
    jump_.time = time;
    writer_.instant(name, arguments, time);
}

void StackBuilder::add_wait(trace::NameId name, Nanos start, Nanos end) {
    // A jump that is still pending can now end its caller no earlier than the wait ends.
    jump_.time = end;
    if (meter_ != nullptr) meter_->note_wait_for_luge(end);
    writer_.enter(name, start);
    writer_.exit(end);
}

ParkedFrames StackBuilder::park(Nanos time) {
    end_pending_jump();
    return {calls_and_phases(), {writer_.frames().begin(), writer_.frames().end()}, time};
}

std::vector<OpenCall> StackBuilder::calls_and_phases() const {
    std::vector<OpenCall> all;
    all.reserve(depth());
    size_t next = 1;
    for (const Phase& phase : phases_) {
        for (; next < phase.calls_below; next++) all.push_back(calls_[next]);
        all.push_back({0, kPhaseFunction, phase.name});
    }
    all.insert(all.end(), calls_.begin() + static_cast<ptrdiff_t>(next), calls_.end());
    return all;
}

void StackBuilder::resume(trace::StackId stack, ParkedFrames parked, Nanos time) {
    for (trace::Frame& frame : parked.frames) frame.paused += std::max<Nanos>(time - parked.since, 0);
    writer_.switch_stack(stack, parked.frames, time);
    set_calls(parked.calls);
}

void StackBuilder::set_calls(std::span<const OpenCall> calls) {
    calls_.resize(1);
    raised_.clear();
    phases_.clear();
    for (const OpenCall& call : calls) {
        if (call.function == kPhaseFunction) {
            phases_.push_back({call.name, calls_.size()});
            continue;
        }
        if (call.stack > calls_.back().stack) raised_.push_back(calls_.size());
        calls_.push_back(call);
    }
    usual_below_ = calls_.back().stack;
    update_innermost_phase();
}

void StackBuilder::close_all(Nanos time) {
    end_pending_jump();
    while (depth() > 0) {
        if (calls_.size() != calls_below_phase_) {
            close(time, Ending::kUnfinished);
        } else {
            writer_.exit(time, Ending::kUnfinished);
            phases_.pop_back();
            update_innermost_phase();
        }
    }
}

void StackBuilder::restart(Nanos time) {
    std::vector<trace::Frame> frames(writer_.frames().begin(), writer_.frames().end());
    for (trace::Frame& frame : frames) frame = {.name = frame.name, .inherited = true, .start = time};
    writer_.carry_on(writer_.stack(), frames, time);
    jump_.time = time;
}

void StackBuilder::save(Packer& packer) const {
    packer.add(calls_and_phases(), writer_.frames(), writer_.stack(), writer_.time(), jump_);
}

void StackBuilder::restore(Unpacker& unpacker, size_t function_count) {
    ParkedFrames open;
    trace::StackId stack = 0;
    Nanos time = 0;
    open.unpack(unpacker, function_count);
    unpacker.get(stack, time, jump_);
    writer_.carry_on(stack, open.frames, time);
    set_calls(open.calls);
    if (calls().empty()) jump_ = {};
    if (jump_.pending) start_jump(jump_);
}

}  // namespace luge::recorder
