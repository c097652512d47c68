#include "recorder/modules/probed_functions.h"

#include <map>
#include <numeric>

namespace luge::recorder {
namespace {

// Part of the trace format.
uint64_t digest_of(std::span<const patch::PlannedFunction> functions) {
    constexpr uint64_t kFactor = 0x100000001b3;
    uint64_t digest = 1;
    for (const patch::PlannedFunction& function : functions)
        digest = (digest * kFactor + function.address) * kFactor + function.size;
    return digest;
}

}  // namespace

void describe_probes(std::span<const patch::PlannedFunction> functions, const std::vector<bool>& chosen,
                     const Signatures& signatures, trace::Module& module) {
    std::map<patch::SkipReason, uint32_t> skipped;
    module.functions = functions.size();
    module.function_digest = digest_of(functions);
    module.probed_runs = {0};
    for (size_t index = 0; index < functions.size(); index++) {
        const bool has_probes = chosen[index] && functions[index].skipped == patch::SkipReason::kNone;
        if (has_probes)
            module.probed++;
        else if (chosen[index])
            skipped[functions[index].skipped]++;
        else
            module.filtered_out++;
        // A library call is recorded only if it comes from outside, or has to wait.
        const auto call = signatures.find(functions[index].address);
        const bool sees_all = has_probes && (call == signatures.end() || call->second.shape.is_function);
        if (sees_all != (module.probed_runs.size() % 2 == 1)) module.probed_runs.push_back(0);
        module.probed_runs.back()++;
    }
    for (auto [reason, count] : skipped)
        module.skipped.push_back({std::string(patch::describe(reason)), count});
}

std::optional<std::vector<bool>> which_had_probes(std::span<const patch::PlannedFunction> functions,
                                                  const trace::Module& module) {
    const std::vector<uint32_t>& runs = module.probed_runs;
    if (module.function_digest != digest_of(functions) ||
        std::accumulate(runs.begin(), runs.end(), uint64_t{0}) != functions.size())
        return std::nullopt;
    std::vector<bool> probed;
    for (size_t run = 0; run < runs.size(); run++) probed.insert(probed.end(), runs[run], run % 2 == 0);
    return probed;
}

}  // namespace luge::recorder
