#include "analysis/causal/thread_waits.h"

#include "trace/arguments.h"

namespace luge::analysis::causal {
namespace {

using trace::Activity;

constexpr int kSectionsOfALock = 4;
constexpr size_t kMostSections = 64;
constexpr size_t kMostHandovers = 64;
// A thread that sleeps this many times as long as it was awake may be polling.
constexpr Nanos kPollingRatio = 50;
// A length that someone has typed is a multiple of this. Any other may be what was left until a deadline.
constexpr int64_t kRoundNs = 100'000;

}  // namespace

void BarrierRound::add(Wait wait, Dependencies& found) {
    const bool is_back =
        wait.from == first_end_ && std::ranges::count(members_, wait.track, &Wait::track) > 0;
    if (wait.from > first_end_ || is_back) close(found);
    first_end_ = members_.empty() ? wait.to : std::min(first_end_, wait.to);
    members_.push_back(std::move(wait));
}

void BarrierRound::put_off(TrackId track, Nanos until) {
    for (Wait& wait : members_)
        if (wait.track == track && until <= wait.to) wait.from = std::max(wait.from, until);
}

void ThreadWaits::add(const Call& call, Activity activity) {
    if (activity == Activity::kSleep) return add_sleep(call);
    const Object object{found_.trace.tracks[call.track].process, object_of(call.arguments)};
    const Via via = activity == Activity::kLock   ? Via::kLock
                    : activity == Activity::kWait ? Via::kCondition
                                                  : Via::kBarrier;
    Wait wait{call.track, call.start, call.end, via, std::string(text_in(call, trace::kObjectNameKey))};
    if (trace::awaits_thread(activity) && !call.is_finished()) return found_.add(wait);
    if (activity == Activity::kBarrier) return barriers_[object].add(wait, found_);
    follow_section(call, activity, object);
    wake_ups_.begin(call.lane, call, object.second);
    if (!trace::awaits_thread(activity)) return;
    found_.settle_at(call.end, [this, wait, object, lane = call.lane, name = call.name] {
        settle(wait, object, wake_ups_.end_wait_with_release(lane, name, wait.from));
    });
}

// Waits for one condition that follow each other until it is signalled are one wait.
void ThreadWaits::settle(Wait wait, const Object& object, std::optional<Release> release) {
    if (wait.via == Via::kCondition) {
        auto& timed_out = threads_[wait.track].timed_out;
        if (const auto earlier = std::exchange(timed_out, std::nullopt)) {
            const Wait& last = earlier->second;
            if (earlier->first == object && (wait.from - last.to) * kPollingRatio < last.to - last.from)
                wait.from = last.from;
            else
                found_.add(last);
        }
        if (!release) timed_out = {object, {wait.track, wait.from, wait.to}};
        if (release && handed_over_.size() < kMostHandovers &&
            handed_over_.emplace(object, wait.track).second)
            found_.handovers.push_back({{release->track, release->time}, {wait.track, wait.to}, wait.object});
    }
    // A lock without a release was given back between the look at it and the wait.
    if (release) found_.add(std::move(wait), {{{release->track, release->time}}});
}

void ThreadWaits::add_sleep(const Call& call) {
    Thread& thread = threads_[call.track];
    const std::optional<int64_t> requested_ns = number_in(call, trace::kRequestedKey);
    const bool may_poll = (call.start - thread.slept_until) * kPollingRatio < call.duration();
    const bool may_keep_pace = thread.requested_ns && requested_ns != thread.requested_ns &&
                               requested_ns.value_or(1) % kRoundNs != 0;
    thread.slept_until = call.end;
    thread.requested_ns = requested_ns;
    found_.add({.track = call.track,
                .from = call.start,
                .to = call.end,
                .via = may_poll || may_keep_pace ? Via::kUnknown : Via::kTimer,
                .is_sleep = true});
}

// The C library wakes a thread at each unlock that follows a wait, so that section is seen whole.
void ThreadWaits::follow_section(const Call& call, Activity activity, const Object& object) {
    if (found_.sections.size() == kMostSections) return;
    std::optional<Section> open = std::exchange(threads_[call.track].section, std::nullopt);
    if (activity == Activity::kLock) threads_[call.track].section = {call.track, call.end, 0, object};
    if (activity != Activity::kUnlock || !open || open->lock != object ||
        sections_[object]++ >= kSectionsOfALock)
        return;
    open->to = call.start;
    found_.sections.push_back(*open);
}

void ThreadWaits::finish() {
    for (auto& [object, round] : barriers_) round.close(found_);
    for (auto& [track, thread] : threads_)
        if (thread.timed_out) found_.add(thread.timed_out->second);
}

}  // namespace luge::analysis::causal
