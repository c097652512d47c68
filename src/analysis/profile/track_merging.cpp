#include "analysis/profile/track_merging.h"

namespace luge::analysis {
namespace {

using trace::ProcessId;
using trace::TrackInfo;

// Up to this many ended threads, each can still be chosen by its id.
constexpr uint64_t kMostKeptApart = 256;

bool has_many_ended(const trace::Trace& trace, const std::vector<bool>& is_over) {
    uint64_t ended = 0;
    for (const TrackInfo& track : trace.tracks)
        if (is_over[track.id] && track.thread_id() && !track.thread) ended += 1 + track.merged;
    return ended > kMostKeptApart;
}

// By process, the one that it is joined to, or else itself.
std::vector<ProcessId> choose_hosts(const trace::Trace& trace, const std::vector<bool>& is_over,
                                    const std::set<ProcessId>& kept_apart) {
    std::vector<bool> is_live(trace.processes.size());
    for (const TrackInfo& track : trace.tracks)
        is_live[track.process] = is_live[track.process] || !is_over[track.id];
    using How = trace::ProcessEnd::How;
    std::map<std::tuple<std::string, How, std::optional<int>, std::optional<int>>, ProcessId> firsts;
    std::vector<ProcessId> hosts;
    for (const trace::ProcessInfo& process : trace.processes) {
        const trace::ProcessEnd& end = process.end;
        const bool stays =
            is_live[process.id] || !end.time || end.how == How::kRunning || kept_apart.contains(process.id);
        hosts.push_back(stays
                            ? process.id
                            : firsts.try_emplace({process.title(), end.how, end.code, end.signal}, process.id)
                                  .first->second);
    }
    return hosts;
}

}  // namespace

TrackMerging choose_merging(const trace::Trace& trace, const PathReader& reader,
                            const std::vector<bool>& is_over, const std::set<ProcessId>& kept_apart) {
    const std::vector<bool> may_merge =
        has_many_ended(trace, is_over) ? is_over : std::vector<bool>(is_over.size());
    const std::vector<ProcessId> hosts = choose_hosts(trace, may_merge, kept_apart);
    TrackMerging merging;
    for (const trace::ProcessInfo& process : trace.processes)
        merging.processes[hosts[process.id]] += process.merged + (hosts[process.id] != process.id ? 1 : 0);

    // The key's second element is the place of the thread that a background track lies beside.
    std::map<
        std::tuple<ProcessId, std::optional<size_t>, trace::Track::Type, std::string_view, NameId, size_t>,
        size_t>
        firsts;
    std::vector<size_t> places(trace.tracks.size());
    // Lasting threads are few at a time, and it takes their lifetimes to tell whether some sit idle.
    std::map<ProcessId, size_t> lasting_threads;
    auto place = [&](const TrackInfo& track) {
        const std::optional<size_t> beside =
            track.thread ? std::optional(places[*track.thread]) : std::nullopt;
        const TrackTraits traits = reader.traits_of(track.id);
        const size_t turn =
            traits.is_lasting && track.thread_id() && !beside ? ++lasting_threads[track.process] : 0;
        size_t& own = places[track.id] = merging.tracks.size();
        if (may_merge[track.id])
            own = firsts
                      .try_emplace({hosts[track.process], beside, track.type, track.name, traits.key(), turn},
                                   own)
                      .first->second;
        if (own == merging.tracks.size())
            merging.tracks.push_back(
                {{}, hosts[track.process], beside ? merging.tracks[*beside].tid : track.tid, traits});
        MergedTrack& merged = merging.tracks[own];
        merged.others += track.merged + (merged.members.empty() ? 0 : 1);
        merged.members.push_back(track.id);
    };
    for (const TrackInfo& track : trace.tracks)
        if (!track.thread) place(track);
    for (const TrackInfo& track : trace.tracks)
        if (track.thread) place(track);
    return merging;
}

}  // namespace luge::analysis
