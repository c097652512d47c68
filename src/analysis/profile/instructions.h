// Where the time on the CPU went, by instruction: a view of the profile.
#pragma once

#include "analysis/statistics.h"

namespace luge::analysis {

struct InstructionTime {
    NameId name = 0;  // of the row of statistics that has the time
    // Empty for the time of a name that no sample has hit.
    std::optional<trace::ModuleId> module;
    uint64_t address = 0;
    double cpu_ns = 0;
    double variance = 0;
    uint64_t samples = 0;
};

// Divides each name's own time on the CPU among its samples.
std::vector<InstructionTime> instruction_times(const Profile& profile, const Statistics& statistics);

}  // namespace luge::analysis
