#include "recorder/drain/thread_stacks.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

// At such a jump the runtime forgets the chosen calls that are open, so their exits go unrecorded.
constexpr bool ends_chosen_calls(const StackJump& jump) {
    return jump.leaving != channel::Leaving::kForGood || jump.to < jump.from;
}

}  // namespace

void ThreadStacks::start(uint64_t stack_top) {
    running_ = own_ =
        std::make_shared<Stack>(Stack{.origin = Stack::Origin::kThread, .high = stack_top, .id = 0});
}

void ThreadStacks::inherit(ParkedFrames frames, Nanos time) {
    for (trace::Frame& frame : frames.frames) frame = {.name = frame.name, .inherited = true, .start = time};
    frames.since = time;
    own_->parked = std::move(frames);
    resume(own_, time);
}

void ThreadStacks::leave(uint64_t stack, channel::Leaving leaving) {
    track_.add_untimed_entry();  // a jump's two probes cost as much as a call
    jump_ = {.from = stack, .leaving = leaving};
}

bool ThreadStacks::land(uint64_t stack, Nanos time) {
    jump_.to = stack;
    if (!track_.process()->fibers.stays_on(*running_, jump_)) return false;
    if (jump_.leaving == channel::Leaving::kForGood || jump_.to > jump_.from + 8)
        track_.builder().unwind(jump_.from, jump_.to, track_.advance_to(time));
    if (ends_chosen_calls(jump_)) track_.drop_chosen_calls(track_.advance_to(time));
    return true;
}

void ThreadStacks::switch_stacks(Nanos time) {
    const Fibers::StackPtr left = running_;
    left->parked = track_.builder().park(time);
    const Fibers::StackPtr next = track_.process()->fibers.land(left, own_, jump_);
    uint64_t from = jump_.from;
    if (next != left) {
        from = next->parked_at;
        left->parked_at = jump_.from;
        resume(next, time);
    } else {
        left->parked = {};
    }
    // Landing where it was parked leaves a stack's frames as they are, even that of the switching function.
    if (jump_.to != from) track_.builder().unwind(from, jump_.to, time);
    if (next == left && ends_chosen_calls(jump_)) track_.drop_chosen_calls(time);
    close_abandoned_fibers(time);
}

void ThreadStacks::resume(const Fibers::StackPtr& stack, Nanos time) {
    DrainContext& context = track_.context();
    if (!stack->id) {
        stack->id = ++context.fibers;
        context.writer.write(trace::Fiber{*stack->id, track_.description().process,
                                          stack->origin == Stack::Origin::kInferred});
    }
    stack->parked.drop([&](FunctionId function) { return context.functions.is_demoted(function); });
    track_.builder().resume(*stack->id, std::exchange(stack->parked, {}), time);
    running_ = stack;
    track_.set_unsaved();
}

void ThreadStacks::close_abandoned_fibers(Nanos time) {
    const std::vector<Fibers::StackPtr> abandoned = track_.process()->fibers.take_abandoned();
    if (abandoned.empty()) return;
    const Fibers::StackPtr running = running_;
    running->parked = track_.builder().park(time);
    for (const Fibers::StackPtr& fiber : abandoned) {
        resume(fiber, time);
        track_.builder().close_all(time);
    }
    resume(running, time);
}

void ThreadStacks::close_all(bool is_last_of_process) {
    const Nanos time = track_.time();
    track_.builder().close_all(time);
    if (running_ != own_) {
        resume(own_, time);
        track_.builder().close_all(time);
    }
    if (!is_last_of_process) return;
    track_.process()->fibers.abandon_all();
    close_abandoned_fibers(time);
}

void ThreadStacks::save(Packer& packer) {
    own_->parked.pack(packer);
    journal_fields(packer, running_->high);
}

void ThreadStacks::restore(Unpacker& unpacker) {
    own_->parked.unpack(unpacker, track_.context().functions.size());
    uint64_t running_top = 0;
    journal_fields(unpacker, running_top);
    if (const trace::StackId fiber = track_.builder().writer().stack(); fiber != 0)
        running_ = std::make_shared<Stack>(
            Stack{.origin = Stack::Origin::kInferred, .high = running_top, .id = fiber});
}

}  // namespace luge::recorder
