// What should be made faster? Predicts the gain of speeding each candidate up, by replaying one recording.
#pragma once

#include <array>

#include "analysis/causal/critical_path.h"
#include "analysis/causal/step_times.h"

namespace luge::analysis::causal {

// Shares of the goal's value that are saved, for speed-ups from 0 to 100% in equal steps.
inline constexpr size_t kCurveSteps = 20;
using Curve = std::array<double, kCurveSteps + 1>;

struct Candidate {
    NameId name = 0;
    double work_ns = 0;  // on the CPU, asleep or at a disk; with its callees, in all threads
    Curve gains{};
    // By what is assumed of waits whose causes the trace does not tell.
    Curve least_gains{};
    Curve most_gains{};
    bool depends_on_order = false;    // in which a parent needs its children
    std::optional<size_t> last_step;  // of the curve, beyond which it gains nothing worth having
    // What then has most of the critical path.
    std::optional<NameId> successor;
    std::optional<TrackId> successors_track;
};

// A leg of the critical path, with what ran for most of it.
struct NamedLeg : Leg {
    std::optional<NameId> name;
};

struct Prediction {
    double value_ns = 0;                // see Goal::value()
    uint64_t count = 0;                 // see Goal::count()
    std::vector<Candidate> candidates;  // the best first
    std::vector<NamedLeg> path;
    double replayed_share = 1;
    double cores = 0;          // of the largest core set; infinite if the trace does not tell
    double crowded_share = 0;  // of the time, threads waited for a core
    double work_ns = 0;
    double unknown_ns = 0;
    double spinning_ns = 0;  // a part of that
};

struct Question {
    Goal goal;
    std::optional<double> cores;
    SpinFinder is_spinning;
};

// Only the selection's names count, and limit the candidates. Throws an Error if the goal cannot be measured.
Prediction predict(const Selection& names, Question question);

}  // namespace luge::analysis::causal
