// Prints what `luge diff` has found.
#pragma once

#include <span>
#include <string>

#include "analysis/comparison.h"
#include "cli/reading.h"

namespace luge::cli {

struct DiffReport {
    const analysis::Comparison& comparison;
    std::span<const analysis::NameChange> rows;
    size_t old_runs = 0;
    size_t new_runs = 0;
    bool is_complete = true;
};

void print_diff(Output& output, Format format, const DiffReport& report);

// `+12.5%` of the old runs' whole time.
std::string share_of_whole(const analysis::Comparison& comparison, double change_ns);

}  // namespace luge::cli
