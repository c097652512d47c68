#include "analysis/why/holders.h"

#include <algorithm>

#include "analysis/wake_ups.h"
#include "analysis/why/standard_library.h"
#include "trace/arguments.h"

namespace luge::analysis {
namespace {

std::optional<trace::TrackId> thread_named_in(const trace::Trace& trace, const SingleCall& wait) {
    const std::vector<trace::Argument> arguments = trace::read_arguments(wait.arguments);
    const trace::Argument* named = trace::find_argument(arguments, trace::kHolderKey);
    if (named == nullptr) named = trace::find_argument(arguments, trace::kThreadKey);
    if (named == nullptr) return std::nullopt;
    std::optional<trace::TrackId> latest;
    for (const trace::TrackInfo& track : trace.tracks) {
        if (track.type == trace::Track::Type::kThread && track.process == trace.tracks[wait.track].process &&
            track.tid == trace::value_number(named->value) && track.start <= wait.to)
            latest = track.id;
    }
    return latest;
}

ThreadWait as_wait(const trace::Trace& trace, const SingleCall& call) {
    return {trace.tracks[call.track].process, object_of(call.arguments), call.start, call.to, call.track};
}

// To the kernel's records, a thread that was woken is blocked until it runs. This is that part, by node.
std::vector<Nanos> time_after_waking(const trace::Trace& trace, std::span<const Release> releases,
                                     const StretchProfile& profile) {
    std::vector<Nanos> late(profile.tree.size());
    for (NodeId id = profile.tree.size(); id-- > 1;) {
        const StretchProfile::Node& node = profile.tree[id];
        if (trace::awaits_thread(trace.names[node.name].activity)) {
            const std::vector<Release> during = releases_during(releases, as_wait(trace, node.longest));
            if (!during.empty())
                late[id] =
                    std::clamp<Nanos>(node.longest.to - std::max(during.back().time, node.longest.from) -
                                          node.total.preempted_ns,
                                      0, std::max<Nanos>(node.total.program_ns(), 0));
        }
        late[node.parent] += late[id];
    }
    return late;
}

// The holder's path is the deepest that has half of the time which was its own to spend.
void describe_holder(const trace::Trace& trace, std::span<const Release> releases,
                     const StretchProfile& profile, Cause& cause, Holder& holder) {
    constexpr NodeId kRoot = StretchProfile::kRoot;
    constexpr int64_t kSamplesToName = 3;
    const std::vector<Nanos> late = time_after_waking(trace, releases, profile);
    const auto time_of = [&](NodeId id) { return profile.tree[id].total.program_ns() - late[id]; };
    NodeId last = kRoot;
    for (NodeId id = 1; id < profile.tree.size(); id++) {
        const StretchProfile::Node& node = profile.tree[id];
        const bool is_known =
            node.timed_ns > 0 || node.total.samples >= kSamplesToName || node.total.blocked_ns > 0;
        // To wake another thread often loses the CPU to it.
        const bool wakes = trace::wakes_thread(trace.names[node.name].activity) && node.total.blocked_ns == 0;
        if (node.parent == last && is_known && !wakes && 2 * time_of(id) >= time_of(kRoot)) last = id;
    }
    if (last != kRoot) {
        holder.path = profile.callers_of(last);
        holder.path.push_back(profile.tree[last].name);
    }
    while (last != kRoot && is_standard(trace, profile.tree[last].name)) last = profile.tree[last].parent;
    if (profile.tree[last].is_exact) holder.calls = profile.tree[last].calls;

    const Times& all = profile.tree[kRoot].total;
    holder.preempted_ns = all.preempted_ns + late[kRoot];
    holder.is_in_doubt =
        2 * std::min(all.work_ns - all.sampled_ns, profile.unplaced_waiting_ns.value_or(0)) > time_of(kRoot);
    if (matters_beside(time_of(kRoot), holder.preempted_ns + all.luge_ns)) return;
    holder.was_only_preempted = true;
    if (all.luge_ns > holder.preempted_ns)
        cause = {.type = Cause::Type::kLuge, .extra_ns = cause.extra_ns, .luge_ns = cause.extra_ns};
}

}  // namespace

std::optional<Awaited> awaited_by(const trace::Trace& trace, std::span<const Release> releases,
                                  const SingleCall& wait, bool is_lock) {
    const std::vector<Release> during = releases_during(releases, as_wait(trace, wait));
    if (during.empty()) {
        const std::optional<trace::TrackId> named = thread_named_in(trace, wait);
        return named ? std::optional(Awaited{{*named, wait.from, wait.to}}) : std::nullopt;
    }
    const Nanos end = std::max(during.back().time, wait.from);
    Awaited awaited{{during.back().track, wait.from, end}, wait.to - end};
    if (!is_lock) return awaited;
    // A lock may change hands many times during one wait. Its releases cut the wait into parts, and each
    // belongs to the thread that ended it.
    Stretch& longest = awaited.stretch;
    longest.to = longest.from;
    Nanos since = wait.from;
    for (const Release& release : during) {
        if (release.time - since > longest.to - longest.from) longest = {release.track, since, release.time};
        since = std::max(since, release.time);
    }
    constexpr Nanos kMostParts = 4;
    if (kMostParts * (longest.to - longest.from) < end - wait.from) awaited.handovers = during.size();
    return awaited;
}

void find_holders(const Evidence& evidence, std::span<const Release> releases, std::span<Cause> causes) {
    std::vector<Stretch> stretches;
    std::vector<Cause*> waiting;
    for (Cause& cause : causes) {
        const bool is_lock = cause.type == Cause::Type::kLock;
        if (!is_lock && cause.type != Cause::Type::kWait) continue;
        const std::optional<Awaited> awaited = awaited_by(evidence.trace, releases, cause.longest, is_lock);
        if (!awaited) continue;
        // What the kernel reported as a preemption within the wait has been taken out already.
        const Nanos waited_ns =
            std::min(cause.extra_ns, cause.longest.length() - awaited->late_ns +
                                         std::max<Nanos>(cause.extra_ns - cause.longest.length(), 0));
        cause.preempted_ns += cause.extra_ns - waited_ns;
        cause.extra_ns = waited_ns;
        if (!matters_beside(waited_ns, cause.preempted_ns)) {
            cause = {.type = Cause::Type::kPreempted,
                     .extra_ns = cause.preempted_ns,
                     .preempted_ns = cause.preempted_ns};
            continue;
        }
        cause.holder = {.stretch = awaited->stretch, .handovers = awaited->handovers};
        stretches.push_back(awaited->stretch);
        waiting.push_back(&cause);
    }
    auto take = [&](size_t index, const StretchProfile& profile) {
        Cause& cause = *waiting[index];
        if (cause.holder) describe_holder(evidence.trace, releases, profile, cause, *cause.holder);
    };
    read_stretches(evidence, {.stretches = stretches, .take = take});
}

}  // namespace luge::analysis
