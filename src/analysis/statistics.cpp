#include "analysis/statistics.h"

#include <algorithm>

#include "analysis/profile/attribution.h"

namespace luge::analysis {
namespace {

// A helper thread starts after the main one, and ends before it.
constexpr double kShareOfRun = 0.75;
// A duration that would keep this much stays as the timeline has it, so that the call can be found there.
constexpr double kNegligibleChange = 0.99;

void add_durations(NameStatistics& row, const Profile& profile, const trace::Trace& trace) {
    row.durations = profile.durations[row.name].all;
    row.timed_calls = profile.durations[row.name].timed_calls;
    // A call whose entry was in a damaged block still shows by its end.
    row.calls = std::max(row.calls, row.timed_calls);
    row.probe_ns = std::min(probe_time_inside(trace, row.name), static_cast<double>(row.luge_ns));
    row.mean_is_sampled = row.has_all_calls && row.calls > 0 &&
                          (row.counted_calls > 0 ? row.samples > 0 : profile.has_corrected_time[row.name]);
    if (row.is_estimated) return;
    const double inside_ns = static_cast<double>(row.luge_ns) - row.probe_ns * static_cast<double>(row.calls);
    if (inside_ns > 0)
        row.luge_share = inside_ns / (inside_ns + static_cast<double>(row.total_ns - row.total.blocked_ns));
    if (row.mean_is_sampled || !profile.durations[row.name].are_known) return;
    row.summed_ns =
        row.timed_calls > 0 ? std::llround(row.mean_ns() * static_cast<double>(row.timed_calls)) : 0;
}

void take_idle_time(CallSums& sums) {
    sums.self_ns -= sums.self.idle_ns;
    sums.self.blocked_ns -= std::exchange(sums.self.idle_ns, 0);
    sums.total_ns -= sums.total.idle_ns;
    sums.total.blocked_ns -= std::exchange(sums.total.idle_ns, 0);
}

}  // namespace

// Luge takes no share of a wait. Any one call may hold all the time off the CPU, and the mean of the rest.
double NameStatistics::untraced(double duration_ns) const {
    const double inside_ns = std::max(duration_ns - probe_ns, 0.0);
    const double mean_running_ns = static_cast<double>(total_ns + luge_ns - total.blocked_ns) /
                                   static_cast<double>(std::max<uint64_t>(calls, 1));
    const double running_ns = std::max(inside_ns - static_cast<double>(total.blocked_ns + total.waiting_ns),
                                       std::min(inside_ns, mean_running_ns));
    const double untraced_ns = inside_ns - luge_share * running_ns;
    return untraced_ns > kNegligibleChange * duration_ns ? duration_ns : untraced_ns;
}

double NameStatistics::mean_ns() const {
    return mean_is_sampled ? static_cast<double>(summed_ns) / static_cast<double>(calls)
                           : untraced(durations.mean());
}

uint64_t NameStatistics::percentile_ns(double percent) const {
    return std::llround(untraced(static_cast<double>(durations.percentile(percent))));
}

Statistics statistics_of(const Profile& profile, const trace::Trace& trace) {
    Statistics statistics{std::vector<NameStatistics>(trace.names.size()), profile.whole()};
    std::vector<NameId> path;
    std::vector<uint32_t> open_calls(trace.names.size());
    profile.tree.walk([&](NodeId id, uint32_t depth) {
        for (; path.size() > depth; path.pop_back()) open_calls[path.back()]--;
        const CallNode& node = profile.tree[id];
        NameStatistics& row = statistics.rows[node.name];
        row.add_own(node.sums);
        row.summed_ns += node.sums.total_ns;
        if (open_calls[node.name]++ == 0) row.add_total(node.sums);
        path.push_back(node.name);
    });
    for (NameId name = 0; name < trace.names.size(); name++) {
        NameStatistics& row = statistics.rows[name];
        row.name = name;
        row.calls += profile.calls_without_path[name];
        row.counted_calls += profile.calls_without_path[name];
        row.has_estimated_calls = profile.has_estimated_calls[name];
        row.has_all_calls = !trace.names[name].removed;
        row.is_estimated = row.counted_calls > 0 || !row.has_all_calls || (row.calls == 0 && row.samples > 0);
        add_durations(row, profile, trace);
        if (row.counted_calls == 0) continue;
        // That no sample found the function does not mean that it took no time.
        row.has_all_time = profile.sample_period_ns > 0;
        const double unseen_ns = row.has_all_time ? profile.sample_period_ns
                                 : row.timed_calls > 0
                                     ? row.durations.mean() * static_cast<double>(row.counted_calls) / 2
                                     : 0;
        row.self_variance += static_cast<float>(unseen_ns * unseen_ns);
        row.total_variance += static_cast<float>(unseen_ns * unseen_ns);
    }
    std::erase_if(statistics.rows, [&](const NameStatistics& row) {
        return row.calls == 0 && row.total_ns == 0 && !row.events;
    });
    return statistics;
}

bool has_idle_threads(const Selection& selection, const Statistics& statistics) {
    struct Threads {
        Nanos summed = 0;
        Nanos longest = 0;
    };
    const trace::Trace& trace = selection.trace();
    std::map<std::pair<trace::ProcessId, int>, Threads> lifetimes;
    for (const trace::TrackInfo& track : trace.tracks) {
        const bool is_only_sampled = track.type == trace::Track::Type::kSamples && !track.thread;
        if ((track.type != trace::Track::Type::kThread && !is_only_sampled) ||
            !selection.has_owner_of(track.id))
            continue;
        const Nanos from = std::max(track.start, selection.filter().from.value_or(track.start));
        const Nanos to = std::min(track.end, selection.filter().to.value_or(track.end));
        // Joined threads and processes are taken to have lived as long as the one that stands for them.
        Threads& lifetime = lifetimes[{track.process, track.tid}];
        if (to - from > lifetime.longest)
            lifetime = {(to - from) * static_cast<Nanos>(1 + track.merged), to - from};
    }
    std::map<trace::ProcessId, Threads> processes;
    for (const auto& [thread, lifetime] : lifetimes) {
        Threads& threads = processes[thread.first];
        threads = {threads.summed + lifetime.summed, std::max(threads.longest, lifetime.longest)};
    }
    Nanos run_ns = 0;
    Nanos beside_ns = 0;  // the time of the other threads
    for (const auto& [process, threads] : processes) {
        const Nanos longest = threads.longest * static_cast<Nanos>(1 + trace.processes[process].merged);
        run_ns += longest;
        beside_ns += std::max<Nanos>(threads.summed - longest, 0);
    }
    const uint64_t idle_ns = statistics.whole.total.idle_ns;
    return idle_ns < statistics.whole.total_ns &&
           std::min(static_cast<double>(idle_ns), static_cast<double>(beside_ns)) >
               kShareOfRun * static_cast<double>(run_ns);
}

std::vector<std::pair<NameId, uint64_t>> take_idle_time(Statistics& statistics) {
    std::vector<std::pair<NameId, uint64_t>> taken;
    for (const NameStatistics& row : statistics.rows)
        if (row.self.idle_ns > 0) taken.emplace_back(row.name, row.self.idle_ns);
    std::ranges::stable_sort(taken, std::greater(), &std::pair<NameId, uint64_t>::second);
    // A wait that was always idle goes altogether, with the little that it takes to start and end.
    std::erase_if(statistics.rows, [&](NameStatistics& row) {
        const bool was_only_idle = row.self.idle_ns > 0 && row.self.idle_ns == row.self.blocked_ns;
        if (was_only_idle) statistics.whole.total_ns -= row.self_ns - row.self.idle_ns;
        return was_only_idle;
    });
    for (NameStatistics& row : statistics.rows) take_idle_time(row);
    take_idle_time(statistics.whole);
    return taken;
}

}  // namespace luge::analysis
