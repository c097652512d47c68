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
    Json gates;
};

void print_diff(Output& output, Format format, const DiffReport& report);

}  // namespace luge::cli
