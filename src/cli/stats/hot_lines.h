// Sums the time of instructions by source line and by loop, from the files that ran.
#pragma once

#include "analysis/profile/instructions.h"
#include "binary/source_lines.h"

namespace luge::cli {

struct HotLocation {
    trace::NameId function = 0;
    std::string inlined;  // the innermost function whose code was inlined there, if any
    std::optional<binary::SourceLocation> source;
    double cpu_ns = 0;
    double variance = 0;
    uint64_t samples = 0;
};

struct HotLines {
    // Lines and loops are sorted by falling time. A loop has the line of its condition, and the time of its
    // inner loops, but not that of the functions which it calls.
    std::vector<HotLocation> lines;
    std::vector<HotLocation> loops;
    std::vector<trace::ModuleId> without_lines;  // modules without line tables, by falling time
};

HotLines find_hot_lines(const trace::Trace& trace, std::span<const analysis::InstructionTime> times);

}  // namespace luge::cli
