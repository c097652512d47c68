#include "analysis/idle_time.h"

#include <algorithm>
#include <map>

namespace luge::analysis {
namespace {

// A helper thread starts after the main one, and ends before it.
constexpr double kShareOfRun = 0.75;

}  // namespace

bool is_idling(const trace::Name& name) {
    using trace::Activity;
    const std::string_view text = name.text;
    return name.kind == trace::Kind::kLibrary &&
           (name.activity == Activity::kSleep || name.activity == Activity::kJoin ||
            name.activity == Activity::kWait ||
            (name.activity == Activity::kInputOutput &&
             (text.ends_with("poll") || text.ends_with("select") || text.starts_with("epoll_"))));
}

bool has_idle_threads(const Selection& selection, const Statistics& statistics) {
    struct Threads {
        Nanos summed = 0;
        Nanos longest = 0;
    };
    const trace::Trace& trace = selection.trace();
    std::map<trace::ProcessId, Threads> processes;
    for (const trace::TrackInfo& track : trace.tracks) {
        if (track.type != trace::Track::Type::kThread || !selection.has_track(track.id)) continue;
        const Nanos from = std::max(track.start, selection.filter().from.value_or(track.start));
        const Nanos to = std::min(track.end, selection.filter().to.value_or(track.end));
        Threads& threads = processes[track.process];
        threads = {threads.summed + std::max<Nanos>(to - from, 0), std::max(threads.longest, to - from)};
    }
    double run_ns = 0;
    double beside_ns = 0;  // the time of the other threads
    for (const auto& [process, threads] : processes) {
        run_ns += static_cast<double>(threads.longest);
        beside_ns += static_cast<double>(threads.summed - threads.longest);
    }
    double idle_ns = 0;
    bool has_work = false;
    for (const NameStatistics& row : statistics.rows) {
        if (is_idling(trace.names[row.name]))
            idle_ns += static_cast<double>(row.self_ns);
        else
            has_work = true;
    }
    return has_work && std::min(idle_ns, beside_ns) > kShareOfRun * run_ns;
}

std::vector<NameStatistics> take_idle_time(Statistics& statistics, const trace::Trace& trace) {
    const auto idle = std::ranges::stable_partition(
        statistics.rows, [&](const NameStatistics& row) { return !is_idling(trace.names[row.name]); });
    std::vector<NameStatistics> taken(idle.begin(), idle.end());
    statistics.rows.erase(idle.begin(), idle.end());
    for (const NameStatistics& row : taken)
        statistics.traced_ns -= std::min(row.self_ns, statistics.traced_ns);
    return taken;
}

}  // namespace luge::analysis
