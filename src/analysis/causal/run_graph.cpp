#include "analysis/causal/run_graph.h"

#include <array>
#include <bit>
#include <cmath>
#include <set>

namespace luge::analysis::causal {
namespace {

using Action = Step::Action;

// Something that happens to a thread at one time.
struct Event {
    Nanos time = 0;
    // At one time, a thread reaches a barrier before it waits there, and ends a wait before it goes on.
    enum Order : uint8_t { kBeforeWait, kWait, kAfterWait } order = kAfterWait;
    std::optional<Action> action;
    uint32_t target = 0;
    Doing doing = Doing::kWorking;
    int change = 0;  // 1 if that begins, and -1 if it ends
};

bool spins(Via via) { return via >= Via::kTeam; }

void add_events(const Wait& wait, uint32_t index, std::span<const Point> latch, std::vector<Event>& events) {
    auto add_stretch = [&](Nanos from, Nanos to, Doing doing) {
        if (from >= to) return;
        events.push_back({.time = from, .doing = doing, .change = 1});
        events.push_back({.time = to, .doing = doing, .change = -1});
    };
    if (wait.via == Via::kTimer || wait.via == Via::kDisk) {
        events.push_back({.time = wait.from, .action = Action::kNone});
        add_stretch(wait.from, wait.to, wait.via == Via::kTimer ? Doing::kSleeping : Doing::kAtDisk);
    } else if (wait.via == Via::kUnknown) {
        add_stretch(wait.from, wait.to, wait.is_sleep ? Doing::kSleepingUnknown : Doing::kUnknown);
        events.push_back({.time = wait.to, .action = Action::kNone});
    } else if (wait.need.latch == kNoLatch) {
        add_stretch(wait.from, wait.to, Doing::kSpinning);
    } else {
        const Nanos ready =
            wait.need.points > 0 ? std::clamp(latch[wait.need.points - 1].time, wait.from, wait.to) : wait.to;
        const bool takes_time = wait.via == Via::kFork || wait.via == Via::kExec ||
                                wait.via == Via::kMessage || wait.via == Via::kCollective;
        add_stretch(wait.from, ready, spins(wait.via) ? Doing::kSpinning : Doing::kWaiting);
        events.push_back({ready, Event::kWait, Action::kAwait, index});
        add_stretch(ready, wait.to, takes_time ? Doing::kFinishing : Doing::kWaking);
    }
}

std::vector<std::vector<Event>> events_by_track(const Dependencies& found, const Goal& goal) {
    std::vector<std::vector<Event>> events(found.trace.tracks.size());
    std::vector<std::vector<Point>> latches = found.latches;
    for (std::vector<Point>& points : latches) std::ranges::sort(points, {}, &Point::time);
    std::set<std::pair<LatchId, TrackId>> own_latches;
    for (uint32_t index = 0; index < found.waits.size(); index++) {
        const Wait& wait = found.waits[index];
        add_events(wait, index,
                   wait.need.latch != kNoLatch ? latches[wait.need.latch] : std::span<const Point>(),
                   events[wait.track]);
        if (wait.need.points > 1) own_latches.emplace(wait.need.latch, wait.track);
    }
    for (LatchId latch = 0; latch < latches.size(); latch++)
        for (const Point& point : latches[latch])
            events[point.track].push_back(
                {point.time,
                 own_latches.contains({latch, point.track}) || latches[latch].size() == 1 ? Event::kBeforeWait
                                                                                          : Event::kAfterWait,
                 Action::kReach, latch});
    for (uint32_t index = 0; index < goal.points().size(); index++)
        events[goal.points()[index].track].push_back(
            {goal.points()[index].time, Event::kAfterWait, Action::kMark, index});
    return events;
}

void add_thread(TrackId track, std::span<const Event> events, RunGraph& graph) {
    ReplayedThread& thread = graph.threads.emplace_back(track, graph.steps.size());
    std::array<int, static_cast<size_t>(Doing::kWorking)> open{};
    for (const Event& event : events) {
        if (event.change != 0) open[static_cast<size_t>(event.doing)] += event.change;
        if (event.action) graph.steps.push_back({event.time, *event.action, event.target});
        const auto doing = static_cast<Doing>(
            std::ranges::find_if(open, [](int count) { return count > 0; }) - open.begin());
        if (!thread.intervals.empty() && thread.intervals.back().from == event.time)
            thread.intervals.pop_back();
        thread.intervals.push_back({event.time, doing, static_cast<StepId>(graph.steps.size())});
    }
    graph.steps.push_back({events.back().time});
    thread.end_step = graph.steps.size();
}

// Processes on one host with the same CPUs share them. A device takes none.
void add_core_sets(const trace::Trace& trace, std::optional<double> cores, RunGraph& graph) {
    std::map<std::pair<std::string_view, std::string_view>, uint32_t> core_sets;
    graph.cores = {INFINITY};
    for (ReplayedThread& thread : graph.threads) {
        const trace::TrackInfo& track = trace.tracks[thread.track];
        if (track.type == trace::Track::Type::kQueue) continue;
        const trace::Recording& recording = trace.files[track.file].recording;
        const std::string_view cpus = cores ? std::string_view() : trace.processes[track.process].cpus;
        const auto [core_set, is_new] = core_sets.try_emplace({recording.host, cpus}, graph.cores.size());
        thread.core_set = core_set->second;
        if (!is_new) continue;
        double allowed = cpus.empty() ? INFINITY : 0;
        for (const char byte : cpus) allowed += std::popcount(static_cast<unsigned char>(byte));
        if (recording.cpu_quota > 0) allowed = std::min(allowed, recording.cpu_quota);
        graph.cores.push_back(cores.value_or(allowed > 0 ? allowed : INFINITY));
    }
}

}  // namespace

const ReplayedThread& RunGraph::thread_of(StepId step) const {
    return *std::ranges::upper_bound(threads, step, {}, &ReplayedThread::end_step);
}

RunGraph lay_out_steps(const Dependencies& found, const Goal& goal, std::optional<double> cores) {
    const trace::Trace& trace = found.trace;
    std::vector<std::vector<Event>> events = events_by_track(found, goal);
    Nanos begin = trace.end;
    for (const trace::TrackInfo& track : trace.tracks)
        if (is_replayed(track)) begin = std::min(begin, track.start);
    // A flight recording is replayed from when all its threads are whole.
    for (const trace::TrackInfo& track : trace.tracks)
        if (is_replayed(track)) begin = std::max(begin, track.whole_from.value_or(begin));
    std::vector<bool> is_started(trace.tracks.size());
    for (const Wait& wait : found.waits)
        if (wait.need.latch != kNoLatch && wait.to <= trace.tracks[wait.track].start)
            is_started[wait.track] = true;

    RunGraph graph;
    for (const trace::TrackInfo& track : trace.tracks) {
        if (!is_replayed(track)) continue;
        std::vector<Event>& own = events[track.id];
        const Nanos start =
            track.type == trace::Track::Type::kSamples ? trace.processes[track.process].start : track.start;
        if (!is_started[track.id] && begin < start)
            own.insert(own.end(), {{.time = begin, .doing = Doing::kSleeping, .change = 1},
                                   {.time = start, .doing = Doing::kSleeping, .change = -1}});
        own.insert(own.end(), {{track.start}, {track.end + 1}});
        std::ranges::stable_sort(own, {},
                                 [](const Event& event) { return std::pair(event.time, event.order); });
        for (Event& event : own) event.time = std::max(event.time, begin);
        add_thread(track.id, std::exchange(own, {}), graph);
    }
    add_core_sets(trace, cores, graph);
    return graph;
}

}  // namespace luge::analysis::causal
