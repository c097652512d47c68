// Prints what `luge causal` has found.
#pragma once

#include "analysis/causal/prediction.h"
#include "cli/reading.h"

namespace luge::cli {

struct CausalReport {
    const trace::Trace& trace;
    const analysis::causal::Prediction& prediction;
    analysis::causal::Goal::Kind goal_kind;
    std::string goal_name;
    uint64_t limit;  // of the rows

    std::span<const analysis::causal::Candidate> candidates() const {
        return std::span(prediction.candidates)
            .first(std::min<uint64_t>(limit, prediction.candidates.size()));
    }
    // `thread 4711 "worker"`, or the command line where there are several processes.
    std::string thread_title(trace::TrackId track) const;
    // What JSON has beside its rows.
    Json::Members summary() const;
};

void print_gains(Output& output, Format format, const CausalReport& report);
void print_coz_profile(Output& output, const CausalReport& report);

void print_critical_path(Output& output, Format format, const CausalReport& report);
// The path in a few rows: in order if it is short, and otherwise summed.
void print_path_outline(Output& output, const CausalReport& report);

}  // namespace luge::cli
