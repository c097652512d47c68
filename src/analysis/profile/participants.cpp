#include "analysis/profile/participants.h"

#include <algorithm>
#include <map>

#include "support/error.h"
#include "support/units.h"

namespace luge::analysis {
namespace {

using trace::TrackInfo;
using Type = trace::Track::Type;
using Key = std::tuple<int64_t, int64_t, int64_t>;

// A process stays the same across `exec`, and so does its main thread. The ids of other threads are used
// again, so those go by their tracks.
std::optional<Key> key_of(const trace::Trace& trace, const TrackInfo& track, Across across) {
    const trace::ProcessInfo& process = trace.processes[track.process];
    if (across == Across::kRanks)
        return process.rank ? std::optional(Key{*process.rank, 0, 0}) : std::nullopt;
    if (across == Across::kProcesses || track.thread_id() == process.pid)
        return Key{process.file, process.pid, 0};
    if (!track.thread_id()) return std::nullopt;
    const TrackInfo& thread = trace.tracks[track.thread.value_or(track.id)];
    return Key{process.file, process.pid, thread.type == Type::kThread ? -1 - int64_t{thread.id} : track.tid};
}

void check_is_apart(const trace::Trace& trace, const TrackInfo& track, Across across) {
    const uint64_t joined = across == Across::kThreads     ? track.merged
                            : across == Across::kProcesses ? trace.processes[track.process].merged
                                                           : 0;
    if (joined > 0)
        throw Error(
            "this profile-only recording has joined the sums of {}, so it cannot tell them apart; record "
            "without --profile-only",
            across == Across::kThreads ? format_count(joined + 1, "thread")
                                       : format_count(joined + 1, "process", "processes"));
}

}  // namespace

Participants::Participants(const Selection& selection, Across wanted) : across(wanted) {
    struct Found {
        std::optional<Participant> who;  // set by a track that was alive in the time range
        Nanos start = INT64_MAX;
        std::vector<trace::TrackId> tracks;
    };
    const trace::Trace& trace = selection.trace();
    const Filter& filter = selection.filter();
    std::map<Key, Found> by_key;
    std::vector<trace::TrackId> others;
    for (const TrackInfo& track : trace.tracks) {
        if (!selection.has_owner_of(track.id)) continue;
        const std::optional<Key> key = key_of(trace, track, across);
        (key ? by_key[*key].tracks : others).push_back(track.id);
        if (!key || track.thread || track.type == Type::kCounters) continue;
        check_is_apart(trace, track, across);
        Found& found = by_key[*key];
        const bool is_alive = track.end >= filter.from.value_or(0) &&
                              track.start < filter.to.value_or(INT64_MAX) &&
                              (track.end > 0 || track.calls > 0);
        if (!is_alive && across != Across::kRanks) continue;
        if (!found.who || track.type == Type::kThread) found.who = {track.process, track.id};
        found.start = across == Across::kRanks ? 0 : std::min(found.start, track.start);
    }
    std::vector<Found*> ordered;
    for (auto& [key, found] : by_key) {
        if (found.who)
            ordered.push_back(&found);
        else
            std::ranges::copy(found.tracks, std::back_inserter(others));
    }
    std::ranges::stable_sort(ordered, {}, &Found::start);
    for (Found* found : ordered) {
        list.push_back(found->who.value_or(Participant{}));
        tracks.push_back(std::move(found->tracks));
    }
    tracks.push_back(std::move(others));
    if (!list.empty()) return;
    if (across == Across::kRanks)
        throw Error(
            "--across ranks needs the trace of a parallel job, with `luge record` after `mpirun` or `srun`; "
            "this one has processes and threads");
    throw Error("--across finds no {} that the filter keeps",
                across == Across::kThreads ? "thread" : "process");
}

}  // namespace luge::analysis
