#include "analysis/last_samples.h"

#include <algorithm>
#include <set>

#include "analysis/profile/samples.h"

namespace luge::analysis {
namespace {

// Even a blocked thread has a sample more often, so one that has none for this long has ended.
constexpr Nanos kLongestSilenceNs = 1'000'000'000;

ThreadEnd end_of(const Selection& selection, const Samples& samples, const trace::TrackInfo& track,
                 std::span<const Sample* const> latest_first) {
    const std::vector<Samples::Step> stack = samples.path_of(*latest_first.front(), {});
    ThreadEnd thread{.track = &track, .time = latest_first.front()->time, .innermost = stack.back().name};
    std::vector<Nanos> starts(stack.size());
    size_t shared = stack.size();
    for (size_t index = 0; index < latest_first.size() && shared > 0; index++) {
        const std::vector<Samples::Step> earlier = samples.path_of(*latest_first[index], {});
        const auto differs =
            std::ranges::mismatch(stack, earlier, {}, &Samples::Step::name, &Samples::Step::name).in1;
        shared = std::min<size_t>(shared, differs - stack.begin());
        std::fill_n(starts.begin(), shared,
                    std::max<Nanos>(latest_first[index]->time - latest_first[index]->weight, 0));
    }
    for (size_t depth = 0; depth < stack.size(); depth++) {
        if (selection.has_name(stack[depth].name))
            thread.open.push_back({.name = stack[depth].name,
                                   .depth = static_cast<uint32_t>(thread.open.size()),
                                   .start = starts[depth],
                                   .open_for = thread.time - starts[depth]});
    }
    return thread;
}

}  // namespace

std::vector<ThreadEnd> find_sampled_ends(const Selection& selection, std::span<const ProcessEnding> endings) {
    const trace::Trace& trace = selection.trace();
    std::set<trace::ProcessId> without_probes;
    for (const trace::TrackInfo& track : trace.tracks)
        if (track.type == trace::Track::Type::kSamples) without_probes.insert(track.process);
    for (const trace::TrackInfo& track : trace.tracks)
        if (track.type == trace::Track::Type::kThread) without_probes.erase(track.process);
    if (without_probes.empty()) return {};

    // A thread may have a track of samples for running, and one for being blocked.
    const Samples samples(selection);
    std::map<std::pair<trace::ProcessId, int>, std::pair<trace::TrackId, std::vector<const Sample*>>> threads;
    for (const auto& [id, of_track] : samples.by_thread()) {
        const trace::TrackInfo& track = trace.tracks[id];
        for (const Sample& sample : of_track) {
            if (without_probes.contains(track.process) && sample.owner == trace::CodeOwner::kProgram)
                threads.try_emplace({track.process, track.tid}, id, 0)
                    .first->second.second.push_back(&sample);
        }
    }
    std::vector<ThreadEnd> ends;
    for (auto& [key, thread] : threads) {
        auto& [track, latest_first] = thread;
        std::ranges::stable_sort(latest_first, std::greater(), &Sample::time);
        const Nanos end = std::min(endings[key.first].time, selection.filter().to.value_or(INT64_MAX));
        if (latest_first.front()->time > end - kLongestSilenceNs)
            ends.push_back(end_of(selection, samples, trace.tracks[track], latest_first));
    }
    return ends;
}

}  // namespace luge::analysis
