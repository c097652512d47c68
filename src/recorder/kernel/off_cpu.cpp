#include "recorder/kernel/off_cpu.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

constexpr size_t kPreemptionsKept = 32;

}  // namespace

// A record may come a round too late, if its core was held up just as it wrote.
void OffCpu::switch_out(const trace::Track& thread, bool is_preempted, Nanos time) {
    Thread& state = threads_[thread.id];
    if (time < state.latest) return;
    state.off_since = state.latest = time;
    state.is_preempted = is_preempted;
}

void OffCpu::switch_in(const trace::Track& thread, Nanos time) {
    Thread& state = threads_[thread.id];
    if (time < state.latest) return;
    state.latest = time;
    add_interval(thread, state, time, trace::Ending::kReturned);
}

void OffCpu::add_interval(const trace::Track& thread, Thread& state, Nanos end, trace::Ending ending) {
    const std::optional<Nanos> start = std::exchange(state.off_since, std::nullopt);
    if (!start) return;
    std::optional<trace::NameId>& name = names_[state.is_preempted];
    if (!name) {
        name = context_.functions.own_name(
            {.kind = trace::Kind::kSched,
             .text = state.is_preempted ? "preempted" : "blocked",
             .activity = state.is_preempted ? trace::Activity::kPreempted : trace::Activity::kBlocked});
    }
    if (!state.track) {
        state.track.emplace(context_, trace::Track{.process = thread.process,
                                                   .type = trace::Track::Type::kOffCpu,
                                                   .tid = thread.tid,
                                                   .name = thread.name});
    }
    state.track->add({&*name, 1}, *start, end, ending);
    if (!state.is_preempted) return;
    if (state.preemptions.size() == kPreemptionsKept) state.preemptions.pop_front();
    state.preemptions.emplace_back(*start, end);
}

void OffCpu::forget_states() {
    for (auto& [id, state] : threads_) state.off_since.reset();
}

Nanos OffCpu::preempted_within(trace::TrackId thread, Nanos from, Nanos to) const {
    const auto state = threads_.find(thread);
    if (state == threads_.end()) return 0;
    Nanos sum = 0;
    for (const auto& [start, end] : state->second.preemptions)
        sum += std::max<Nanos>(std::min(end, to) - std::max(start, from), 0);
    return sum;
}

void OffCpu::flush() {
    for (auto& [id, state] : threads_)
        if (state.track) state.track->flush();
}

void OffCpu::retire(const trace::Track& thread) {
    auto state = threads_.extract(thread.id);
    if (state && state.mapped().track) state.mapped().track->end();
}

void OffCpu::finish(const trace::Track& thread, Nanos time) {
    if (const auto state = threads_.find(thread.id); state != threads_.end())
        add_interval(thread, state->second, time, trace::Ending::kUnfinished);
}

}  // namespace luge::recorder
