#include "recorder/drain/thread_track.h"

#include <fmt/core.h>

#include <algorithm>

namespace luge::recorder {

using trace::Nanos;

void ThreadTrack::start(std::shared_ptr<TracedProcess> process, trace::Track description) {
    process_ = std::move(process);
    process_->live_threads++;
    description_ = std::move(description);
    known_counters_ = context_.functions.counted_names().size();
    builder_.emplace(
        trace::TrackWriter(context_.writer, description_.id, context_.clock.step_ns, context_.block_events),
        *process_, context_.notes_callers);
    context_.writer.write(description_);
}

void ThreadTrack::rename(std::string name) {
    description_.name = std::move(name);
    context_.writer.write(description_);
}

void ThreadTrack::set_last_counted(trace::LastCounted last) {
    if (std::exchange(description_.last_counted, last) != last) context_.writer.write(description_);
}

void ThreadTrack::restart(Nanos time) {
    builder().restart(time_ = std::max(time_, time));
    untimed_entries_ += std::exchange(timed_calls_, 0);
    is_unsaved_ = true;
}

Nanos ThreadTrack::time_of(uint64_t ticks) const {
    const Nanos time = context_.clock(ticks);
    return time < time_ || time > context_.now + kLatestAfterRoundStart ? time_ : time;
}

bool ThreadTrack::skips_entry(FunctionId function, uint64_t stack, Nanos time) {
    FunctionTable& functions = context_.functions;
    if (!builder().skips_entry(function, stack, functions.is_root(function), context_.scope, time))
        return false;
    untimed_entries_++;
    // A budget must see what these entries cost too.
    if (CallMeter* meter = builder().meter(); meter != nullptr && !functions.is_demoted(function)) {
        const uint32_t state = functions.state(function);
        meter->add_call(function, state != kUnnamedState ? state : functions.name(function), 0, time);
    }
    return true;
}

void ThreadTrack::add_wait(bool is_for_room, Nanos since, Nanos time) {
    // The thread has asked for each module meanwhile, so the wait may begin before its latest record.
    const Nanos start = std::min(std::max(since, builder().writer().time()), time);
    const char* name = is_for_room ? "luge: waiting for the recorder" : "luge: placing probes";
    time_ = time;
    // The wait at start-up delays no call, and would only crowd the statistics of a short run.
    if (is_for_room || builder().depth() > 0)
        builder().add_wait(context_.functions.own_name({.kind = trace::Kind::kLuge, .text = name}), start,
                           time);
    waited_ += time - std::clamp(since, std::min(waited_until_, start), start);
    waited_until_ = time;
}

void ThreadTrack::drop_newly_demoted_calls() {
    // Save the pending calls: a salvage would only count those of demoted functions, and have no timed ones
    // to estimate from.
    is_unsaved_ |= builder().writer().pending();
    drop_calls_from(std::exchange(known_counters_, context_.functions.counted_names().size()), time_);
}

void ThreadTrack::drop_calls_from(uint32_t first_counter, Nanos time) {
    const FunctionTable& functions = context_.functions;
    auto unwanted = [&](FunctionId function) {
        return functions.is_demoted(function) && functions.counter_of(function) >= first_counter;
    };
    if (std::ranges::none_of(builder().calls(), unwanted, &OpenCall::function)) return;
    ParkedFrames open = builder().park(time);
    open.drop(unwanted);
    builder().resume(builder().writer().stack(), std::move(open), time);
    is_unsaved_ = true;
}

void ThreadTrack::report_damage() {
    if (std::exchange(is_damaged_, true)) return;
    context_.gaps.add(
        {.what = fmt::format(
             "the program overwrote the event buffer of thread {}, so calls may be missing or wrong",
             description_.tid),
         .process = process_ ? std::optional(description_.process) : std::nullopt,
         .time = time_,
         .cuts_recording = true});
}

}  // namespace luge::recorder
