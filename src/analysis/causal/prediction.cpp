#include "analysis/causal/prediction.h"

#include <cmath>
#include <numeric>

#include "analysis/causal/candidates.h"
#include "analysis/causal/find_waits.h"
#include "support/error.h"
#include "support/parallel.h"

namespace luge::analysis::causal {
namespace {

// A curve is taken to be straight where its middle lies this close to the line.
constexpr double kStraight = 0.003;
// A gain is not worth having if it is less than this, or than the next share of all that the candidate gains.
constexpr double kLeastGain = 0.005;
constexpr double kLeastShareOfGain = 0.03;

class Predictor {
public:
    Predictor(const RunGraph& graph, const Dependencies& found, const Goal& goal,
              std::span<const NameId> names)
        : graph_(graph),
          found_(found),
          goal_(goal),
          names_(names),
          baseline_(play({})),
          value_(value_of(baseline_, {})) {
        for (const std::vector<Portion>& portions : graph.portions) {
            double& work_ns = work_ns_.emplace_back();
            for (const Portion& portion : portions)
                work_ns += portion.work_ns + portion.idle_ns + portion.sleep_ns;
        }
    }

    const Replay& baseline() const { return baseline_; }
    double value() const { return value_; }

    Candidate predict(size_t index, std::span<const Assumption> others) const {
        Candidate candidate{names_[index], work_ns_[index] / found_.excerpts.share()};
        candidate.least_gains = candidate.most_gains = candidate.gains =
            curve_of(index, Assumption::kSameLength);
        for (const Assumption assumption : others) {
            if (std::abs(gain_of({index, 1, assumption}) - candidate.gains.back()) < kStraight) continue;
            const Curve other = curve_of(index, assumption);
            candidate.depends_on_order |= assumption == Assumption::kOtherNeeds;
            for (size_t step = 0; step <= kCurveSteps; step++) {
                candidate.least_gains[step] = std::min(candidate.least_gains[step], other[step]);
                candidate.most_gains[step] = std::max(candidate.most_gains[step], other[step]);
            }
        }
        find_successor(index, candidate);
        return candidate;
    }

    // Of the candidates that have half of the time, the one with the least work tells most.
    std::optional<NameId> name_of(std::span<const double> in_candidates_ns, double time_ns) const {
        std::optional<size_t> best;
        auto rank = [&](size_t index) {
            const bool has_half = 2 * in_candidates_ns[index] > time_ns;
            return std::pair(has_half, has_half ? -work_ns_[index] : in_candidates_ns[index]);
        };
        for (size_t index = 0; index < names_.size(); index++)
            if (10 * in_candidates_ns[index] > time_ns && (!best || rank(index) > rank(*best))) best = index;
        return best ? std::optional(names_[*best]) : std::nullopt;
    }

private:
    Replay play(const Experiment& experiment) const {
        return replay(graph_, found_, goal_.points().size(), experiment, &baseline_);
    }

    // The replay knows only the waits that there were. Work under one lock cannot overlap, though it never
    // met.
    double time_added_by_locks(const Replay& played, const Experiment& experiment) const {
        double most_ns = 0;
        for (const LockedWork& lock : graph_.locks) {
            auto time_taken = [&](const Replay& in) {
                double first = INFINITY;
                double last = 0;
                for (const auto& [from, to] : lock.steps) {
                    first =
                        std::min(first, from > graph_.thread_of(from).first_step ? in.times[from - 1] : 0);
                    last = std::max(last, in.times[to]);
                }
                return last - first;
            };
            // More work than there was time for cannot have held the lock.
            if (lock.steps.empty() || lock.all_ns > time_taken(baseline_)) continue;
            most_ns = std::max(most_ns, lock.all_ns -
                                            experiment.speedup * lock.in_candidates_ns[experiment.candidate] -
                                            time_taken(played));
        }
        return most_ns;
    }

    double value_of(const Replay& played, const Experiment& experiment) const {
        const double value = goal_.value(played.marks, found_.excerpts.share());
        if (experiment.speedup == 0 || goal_.kind() == Goal::Kind::kLatency) return value;
        return value *
               (1 + time_added_by_locks(played, experiment) / std::max(std::ranges::max(played.marks), 1.0));
    }

    double gain_of(const Experiment& experiment) const {
        return value_ > 0 ? 1 - value_of(play(experiment), experiment) / value_ : 0;
    }

    Curve curve_of(size_t index, Assumption assumption) const {
        Curve curve{};
        auto measure = [&](size_t step) {
            curve[step] = gain_of({index, static_cast<double>(step) / kCurveSteps, assumption});
        };
        auto on_line = [&](size_t from, size_t to, size_t step) {
            return std::lerp(curve[from], curve[to],
                             static_cast<double>(step - from) / static_cast<double>(to - from));
        };
        measure(kCurveSteps);
        for (std::vector<std::pair<size_t, size_t>> open{{0, kCurveSteps}}; !open.empty();) {
            const auto [from, to] = open.back();
            open.pop_back();
            const size_t middle = (from + to) / 2;
            if (middle == from) continue;
            if (std::abs(curve[to] - curve[from]) >= kStraight) {
                measure(middle);
                if (std::abs(curve[middle] - on_line(from, to, middle)) >= kStraight) {
                    open.insert(open.end(), {{from, middle}, {middle, to}});
                    continue;
                }
            }
            for (size_t step = from + 1; step < to; step++) curve[step] = on_line(from, to, step);
        }
        return curve;
    }

    void find_successor(size_t index, Candidate& candidate) const {
        const Curve& gains = candidate.most_gains;
        const double enough = gains.back() - std::max(kLeastGain, kLeastShareOfGain * gains.back());
        const size_t step =
            std::ranges::find_if(gains, [&](double gain) { return gain >= enough; }) - gains.begin();
        // A straight curve is there a little before its end, too.
        if (step > 0 && gains[step] / static_cast<double>(step) * kCurveSteps <
                            gains.back() + 2 * (gains.back() - enough))
            return;
        candidate.last_step = step;
        if (step == 0) return;
        // That is whatever gains most time on the critical path.
        const Experiment experiment{index, 1};
        std::map<TrackId, Leg> changes;
        auto add_path = [&](const Replay& played, const Experiment& with, double sign) {
            for (const Leg& leg : critical_path(graph_, found_, goal_, played, with)) {
                Leg& change =
                    changes
                        .try_emplace(leg.track, Leg{.in_candidates_ns = std::vector<double>(names_.size())})
                        .first->second;
                change.time_ns += sign * leg.time_ns;
                for (size_t other = 0; other < names_.size(); other++)
                    change.in_candidates_ns[other] += sign * leg.in_candidates_ns[other];
            }
        };
        add_path(play(experiment), experiment, 1);
        add_path(baseline_, {}, -1);
        double most_ns = 0;
        for (auto& [track, change] : changes) {
            change.in_candidates_ns[index] = 0;
            const double time_ns = std::max(change.time_ns, std::ranges::max(change.in_candidates_ns));
            if (time_ns <= most_ns) continue;
            most_ns = time_ns;
            candidate.successors_track = track;
            candidate.successor = name_of(change.in_candidates_ns, time_ns);
        }
    }

    const RunGraph& graph_;
    const Dependencies& found_;
    const Goal& goal_;
    const std::span<const NameId> names_;
    const Replay baseline_;
    const double value_;
    std::vector<double> work_ns_;  // by candidate
};

double worth_of(const Candidate& candidate) {
    return std::reduce(candidate.gains.begin(), candidate.gains.end()) +
           std::reduce(candidate.most_gains.begin(), candidate.most_gains.end());
}

}  // namespace

Prediction predict(const Selection& names, Question question) {
    const trace::Trace& trace = names.trace();
    Profile profile = build_profile(Selection(trace, {}));
    const Statistics statistics = statistics_of(profile, trace);
    for (const NameStatistics& row : statistics.rows) {
        if (question.goal.has(row.name) && row.is_estimated &&
            trace.names[row.name].kind != trace::Kind::kSample)
            throw Error("most calls of {0} were only counted, so it cannot be a goal; record with --time {0}",
                        trace.names[row.name].text);
    }
    const Samples samples{Selection(trace, {})};
    const Dependencies found = find_waits(trace, statistics, samples, question.goal);
    const std::vector<NameId> chosen =
        choose_candidates(std::exchange(profile, {}), names, question.goal, found);
    std::vector<bool> is_timed;
    for (const NameId name : chosen) {
        const auto row = std::ranges::lower_bound(statistics.rows, name, {}, &NameStatistics::name);
        is_timed.push_back(trace.names[name].kind != trace::Kind::kSample &&
                           (row == statistics.rows.end() || !row->is_estimated));
    }
    RunGraph graph = lay_out_steps(found, question.goal, question.cores);
    add_step_times(found, samples, chosen, is_timed, question.is_spinning, graph);

    const Predictor predictor(graph, found, question.goal, chosen);
    if (predictor.value() == 0) throw Error("this trace has no time to replay");
    const double share = found.excerpts.share();
    const double length_ns = std::max(std::ranges::max(predictor.baseline().times), 1.0);
    Prediction prediction{.value_ns = predictor.value(),
                          .count = question.goal.count(),
                          .candidates = std::vector<Candidate>(chosen.size()),
                          .replayed_share = share,
                          .cores = graph.cores.size() > 1
                                       ? *std::max_element(graph.cores.begin() + 1, graph.cores.end())
                                       : INFINITY,
                          .crowded_share = predictor.baseline().crowded_ns / length_ns,
                          .spinning_ns = graph.spinning_ns / share};
    for (const Step& step : graph.steps) {
        prediction.work_ns += step.work_ns / share;
        prediction.unknown_ns += step.unknown_ns / share;
    }
    std::vector<Assumption> others;
    if (prediction.unknown_ns > 0) others = {Assumption::kSameEnd, Assumption::kShorter};
    if (std::ranges::any_of(found.waits, [](const Wait& wait) { return wait.other_need.has_value(); }))
        others.push_back(Assumption::kOtherNeeds);
    parallel_for(chosen.size(), [&](size_t index, unsigned) {
        prediction.candidates[index] = predictor.predict(index, others);
    });
    std::erase_if(prediction.candidates, [](const Candidate& candidate) { return candidate.work_ns == 0; });
    std::ranges::stable_sort(prediction.candidates, std::greater(), worth_of);
    for (Leg& leg : critical_path(graph, found, question.goal, predictor.baseline(), {})) {
        const std::optional<NameId> name =
            predictor.name_of(leg.in_candidates_ns, leg.work_ns + leg.idle_ns + leg.unknown_ns);
        prediction.path.push_back({std::move(leg), name});
    }
    return prediction;
}

}  // namespace luge::analysis::causal
