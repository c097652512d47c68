// A lock may change hands many times during one wait. Its releases cut the wait into parts, and the longest
// part belongs to the thread that ended it.
#include "analysis/why/holders.h"

#include <algorithm>

#include "analysis/wake_ups.h"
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

// Nothing if no thread is known to have been waited for.
std::optional<Stretch> awaited_stretch(const trace::Trace& trace, std::span<const Release> releases,
                                       Cause& cause) {
    const SingleCall& wait = cause.longest;
    const Release first{trace.tracks[wait.track].process, object_of(wait.arguments), wait.from, 0};
    std::optional<Stretch> longest;
    Nanos since = wait.from;
    for (auto next = std::ranges::lower_bound(releases, first);
         next != releases.end() && next->process == first.process && next->object == first.object &&
         next->time <= wait.to;
         ++next) {
        if (next->track == wait.track) continue;
        if (!longest || next->time - since > longest->to - longest->from)
            longest = {next->track, since, next->time};
        since = next->time;
    }
    if (!longest) {
        const std::optional<trace::TrackId> named = thread_named_in(trace, wait);
        return named ? std::optional<Stretch>({*named, wait.from, wait.to}) : std::nullopt;
    }
    if (wait.to - since <= since - wait.from) return longest;
    cause = {.type = Cause::Type::kPreempted, .extra_ns = cause.extra_ns};
    return std::nullopt;
}

// The deepest path that covers half of the stretch.
std::vector<NameId> main_path(const CallTree& tree) {
    std::vector<NameId> path;
    for (NodeId id = 1, last = CallTree::kRoot; id < tree.size(); id++) {
        if (tree[id].parent != last || 2 * tree[id].total_ns < tree[CallTree::kRoot].total_ns) continue;
        path.push_back(tree[id].name);
        last = id;
    }
    return path;
}

}  // namespace

void find_holders(const Selection& everything, std::span<const Release> releases, std::span<Cause> causes) {
    std::vector<Stretch> stretches;
    std::vector<Cause*> waiting;
    for (Cause& cause : causes) {
        if (cause.type != Cause::Type::kLock && cause.type != Cause::Type::kWait) continue;
        if (const std::optional<Stretch> stretch = awaited_stretch(everything.trace(), releases, cause)) {
            cause.holder = stretch->track;
            stretches.push_back(*stretch);
            waiting.push_back(&cause);
        }
    }
    auto take = [&](size_t index, const StretchProfile& profile) {
        Cause& cause = *waiting[index];
        cause.holders_path = main_path(profile.tree);
        cause.holder_was_preempted = 2 * profile.facts[CallTree::kRoot].off_cpu.preempted_ns >
                                     stretches[index].to - stretches[index].from;
    };
    read_stretches(everything, {.stretches = stretches, .take = take});
}

}  // namespace luge::analysis
