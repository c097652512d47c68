#include "analysis/profile/instructions.h"

namespace luge::analysis {

std::vector<InstructionTime> instruction_times(const Profile& profile, const Statistics& statistics) {
    std::map<NameId, std::vector<const Profile::Hit*>> hits;
    for (const Profile::Hit& hit : profile.hits) hits[profile.tree[hit.node].name].push_back(&hit);
    std::vector<InstructionTime> times;
    for (const NameStatistics& row : statistics.rows) {
        const auto cpu_ns = static_cast<double>(row.self.cpu_ns);
        if (cpu_ns == 0) continue;
        double weight = 0;
        for (const Profile::Hit* hit : hits[row.name]) weight += hit->weight;
        if (weight == 0) times.push_back({.name = row.name, .cpu_ns = cpu_ns, .variance = row.self_variance});
        for (const Profile::Hit* hit : hits[row.name]) {
            const double time_ns = cpu_ns * hit->weight / weight;
            times.push_back({row.name, hit->module, hit->address, time_ns,
                             time_ns * time_ns / static_cast<double>(hit->samples), hit->samples});
        }
    }
    return times;
}

}  // namespace luge::analysis
