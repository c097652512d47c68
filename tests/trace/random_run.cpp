#include "trace/random_run.h"

#include <algorithm>

namespace luge::testing {

using trace::Ending;
using trace::TrackId;

RandomRun::RandomRun(unsigned seed, bool drops_calls) : random_(seed), trace_(settings()) {
    constexpr trace::StackId kFibers = 3;
    stacks_.resize(kTracks + kFibers);
    for (trace::StackId fiber = 1; fiber <= kFibers; fiber++) {
        stacks_[kTracks + fiber - 1].id = fiber;
        trace_.file().write(trace::Fiber{.id = fiber});
    }
    for (TrackId track = 0; track < kTracks; track++) threads_.push_back({&stacks_[track]});
    inherit(1);

    TrackId track = 0;
    for (size_t events = 100 + below(500); events > 0; events--) {
        if (below(8) == 0) track = below(kTracks);
        const size_t choice = below(100);
        Stack& fiber = stacks_[kTracks + below(kFibers)];
        if (choice < 4) {
            switch_to(track, fiber.is_running ? stacks_[track] : fiber);
        } else if (choice < 6) {
            trace_.track(track).flush();
        } else if (choice < 8) {
            advance(track, true);
            trace_.track(track).note(1000, "of no interest", now);
        } else if (choice < 55 || threads_[track].stack->open.empty()) {
            enter(track);
        } else if (choice < 57 && drops_calls) {
            drop(track);
        } else {
            exit(track, choice < 62 ? Ending::kUnwound : Ending::kReturned);
        }
    }

    for (track = 0; track < kTracks; track++) switch_to(track, stacks_[track]);
    for (size_t index = 0; index < stacks_.size(); index++) {
        track = index % kTracks;
        switch_to(track, stacks_[index]);
        while (!stacks_[index].open.empty()) exit(track, Ending::kUnfinished);
    }
    trace_.finish(now);
}

ScratchTrace::Settings RandomRun::settings() {
    step_ = std::array{1, 7, 10}[below(3)];
    return {.block_events = std::array<size_t, 4>{1, 5, 40, 1000}[below(4)],
            .recording = {.realtime_start = 1, .clock_step_ns = step_}};
}

void RandomRun::advance(TrackId track, bool may_stand_still) {
    const size_t range = std::array<size_t, 5>{1, 20, 20, 600, 100'000}[below(5)];
    now += static_cast<trace::Nanos>(step_ * (below(range) + !may_stand_still));
    Thread& thread = threads_[track];
    stretches.push_back({track, thread.last, now, thread.stack->open});
    for (size_t call : thread.stack->open) calls[call].running += now - thread.last;
    thread.last = now;
    entered_last_ = false;
}

void RandomRun::enter(TrackId track) {
    // Siblings differ in their start, as they do on any real clock. A callee may start with its caller.
    advance(track, entered_last_ && calls.back().track == track);
    Stack& stack = *threads_[track].stack;
    const std::string name = "f" + std::to_string(below(6));
    calls.push_back({.name = name, .track = track, .stack = stack.id, .callers = stack.open, .start = now});
    stack.open.push_back(calls.size() - 1);
    trace_.track(track).enter(trace_.name(name), now);
    entered_last_ = true;
}

void RandomRun::exit(TrackId track, Ending ending) {
    advance(track, true);
    std::vector<size_t>& open = threads_[track].stack->open;
    calls[open.back()].end = now;
    calls[open.back()].outcome = static_cast<trace::Outcome>(ending);
    open.pop_back();
    trace_.track(track).exit(now, ending);
}

void RandomRun::drop(TrackId track) {
    std::vector<size_t>& open = threads_[track].stack->open;
    const size_t dropped = open[below(open.size())];
    auto starts_with_it = [&](size_t call) { return calls[call].start == calls[dropped].start; };
    if (std::ranges::count_if(open, starts_with_it) > 1) return;
    advance(track, false);
    calls[dropped].end = now;
    calls[dropped].outcome = trace::Outcome::kDropped;
    std::erase(open, dropped);
    resume(track);
}

void RandomRun::switch_to(TrackId track, Stack& stack) {
    advance(track, false);
    threads_[track].stack->is_running = false;
    threads_[track].stack = &stack;
    stack.is_running = true;
    resume(track);
}

void RandomRun::inherit(TrackId track) {
    advance(track, false);
    for (const char* name : {"f0", "f1"}) {
        std::vector<size_t>& open = threads_[track].stack->open;
        calls.push_back({.name = name, .track = track, .callers = open, .start = now, .inherited = true});
        open.push_back(calls.size() - 1);
    }
    resume(track);
}

void RandomRun::resume(TrackId track) {
    std::vector<trace::Frame> frames;
    for (size_t index : threads_[track].stack->open) {
        const TrueCall& call = calls[index];
        frames.push_back(
            {trace_.name(call.name), call.inherited, call.start, now - call.start - call.running});
    }
    trace_.track(track).switch_stack(threads_[track].stack->id, frames, now);
}

}  // namespace luge::testing
