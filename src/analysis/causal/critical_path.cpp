#include "analysis/causal/critical_path.h"

namespace luge::analysis::causal {
namespace {

double sum_of(const Portion& portion) { return portion.work_ns + portion.idle_ns + portion.sleep_ns; }

void add_step(const RunGraph& graph, StepId id, const Experiment& experiment, double scale, Leg& leg) {
    const Step& step = graph.steps[id];
    const Portion saved = experiment.speedup > 0 ? graph.portions[experiment.candidate][id] : Portion();
    leg.work_ns += scale * (step.work_ns - experiment.speedup * saved.work_ns);
    leg.idle_ns += scale * (step.idle_ns - experiment.speedup * saved.idle_ns);
    leg.unknown_ns += scale * (step.unknown_ns - experiment.speedup * saved.sleep_ns);
    const double left_ns = step.work_ns + step.idle_ns + step.unknown_ns - experiment.speedup * sum_of(saved);
    for (size_t candidate = 0; candidate < graph.portions.size(); candidate++)
        leg.in_candidates_ns[candidate] += scale * std::min(sum_of(graph.portions[candidate][id]), left_ns);
}

}  // namespace

std::vector<Leg> critical_path(const RunGraph& graph, const Dependencies& found, const Goal& goal,
                               const Replay& replay, const Experiment& experiment) {
    const auto [last, since] = goal.path_bounds(replay.marks);
    const double scale = goal.kind() == Goal::Kind::kLatency ? 1 : 1 / found.excerpts.share();
    std::vector<Leg> legs;
    for (StepId id = replay.marking_steps[last]; id != Replay::kNoStep && replay.times[id] > since;) {
        const ReplayedThread& thread = graph.thread_of(id);
        Leg& leg = legs.emplace_back(
            Leg{.track = thread.track, .in_candidates_ns = std::vector<double>(graph.portions.size())});
        const double end = replay.times[id];
        StepId opener = Replay::kNoStep;
        double start = 0;
        for (; opener == Replay::kNoStep; id--) {
            const bool is_first = id == thread.first_step;
            opener = is_first ? Replay::kNoStep : replay.opened_by[id - 1];
            start = is_first ? 0 : replay.times[opener != Replay::kNoStep ? opener : id - 1];
            const double length = replay.times[id] - start;
            add_step(graph, id, experiment,
                     start < since && length > 0 ? scale * (replay.times[id] - since) / length : scale, leg);
            leg.start = is_first ? thread.intervals.front().from : graph.steps[id - 1].until;
            if (is_first || start <= since) break;
            if (opener == Replay::kNoStep) continue;
            const Wait& wait = found.waits[graph.steps[id - 1].target];
            leg.via = wait.via;
            leg.object = wait.object;
        }
        leg.time_ns = scale * (end - std::max(start, since));
        id = opener;
    }
    std::ranges::reverse(legs);
    return legs;
}

}  // namespace luge::analysis::causal
