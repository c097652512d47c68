#include "analysis/profile/shrinkage.h"

#include <algorithm>
#include <cmath>

#include "analysis/profile/timed_paths.h"

namespace luge::analysis {
namespace {

// Fewer counted functions than this do not tell what time is usual for a number of calls.
constexpr size_t kLeastFunctions = 200;
// The more often a function is called, the shorter its calls tend to be.
constexpr double kPowerOfCalls = 0.75;
// A function's number of calls weighs as much as this many samples: the shape of the gamma prior of a Poisson
// rate.
constexpr double kPriorSamples = 3;

struct Function {
    bool is_counted = false;
    double calls = 0;
    double time_ns = 0;
    double change_ns = 0;
};

struct Balance {
    double gains_ns = 0;
    double losses_ns = 0;
};

double user_ns(const CallSums& sums) { return static_cast<double>(sums.self.cpu_ns - sums.self.kernel_ns); }

// Returns false if there are too few counted functions.
bool find_changes(std::span<Function> functions, double period_ns) {
    size_t counted = 0;
    double all_ns = 0;
    double all_calls = 0;
    for (const Function& function : functions) {
        if (!function.is_counted) continue;
        counted++;
        all_ns += function.time_ns;
        all_calls += std::pow(function.calls, kPowerOfCalls);
    }
    if (counted < kLeastFunctions || all_ns == 0) return false;
    for (Function& function : functions) {
        if (!function.is_counted) continue;
        const double expected = all_ns / period_ns * std::pow(function.calls, kPowerOfCalls) / all_calls;
        const double found = function.time_ns / period_ns;
        const double likeliest = (kPriorSamples + found) / (kPriorSamples / expected + 1);
        const double error = std::sqrt(found + 1);
        function.change_ns = std::clamp(likeliest - found, -error, error) * period_ns;
    }
    return true;
}

// By node, the number of the nearest timed call, whose total was measured. The root's is 0.
std::vector<uint32_t> find_keepers(const CallTree& tree) {
    std::vector<uint32_t> keepers(tree.size());
    uint32_t last = 0;
    for (NodeId id = 1; id < tree.size(); id++) {
        const bool is_timed = tree[id].sums.calls > 0 && tree[id].sums.counted_calls == 0;
        keepers[id] = is_timed ? ++last : keepers[tree[id].parent];
    }
    return keepers;
}

}  // namespace

void shrink_counted_times(CallTree& tree, size_t names, double sample_period_ns) {
    std::vector<Function> functions(names);
    auto function_of = [&](NodeId id) -> Function& { return functions[tree[id].name & ~kNameFlags]; };
    for (NodeId id = 1; id < tree.size(); id++) {
        Function& function = function_of(id);
        function.is_counted |= tree[id].sums.counted_calls > 0;
        function.calls += static_cast<double>(tree[id].sums.calls);
        function.time_ns += user_ns(tree[id].sums);
    }
    if (sample_period_ns == 0 || !find_changes(functions, sample_period_ns)) return;

    // A function gains where it was called, and loses where it has time.
    auto change_at = [&](NodeId id) {
        const Function& function = function_of(id);
        if (function.change_ns == 0) return 0.0;
        return function.change_ns * (function.change_ns > 0
                                         ? static_cast<double>(tree[id].sums.calls) / function.calls
                                         : user_ns(tree[id].sums) / function.time_ns);
    };
    const std::vector<uint32_t> keepers = find_keepers(tree);
    std::vector<Balance> balances(std::ranges::max(keepers) + 1);
    for (NodeId id = 1; id < tree.size(); id++) {
        const double change_ns = change_at(id);
        (change_ns > 0 ? balances[keepers[id]].gains_ns : balances[keepers[id]].losses_ns) +=
            std::abs(change_ns);
    }
    for (NodeId id = 1; id < tree.size(); id++) {
        const double wanted_ns = change_at(id);
        if (wanted_ns == 0) continue;
        const auto [gains_ns, losses_ns] = balances[keepers[id]];
        const int64_t change_ns =
            std::llround(wanted_ns * std::min(gains_ns, losses_ns) / (wanted_ns > 0 ? gains_ns : losses_ns));
        tree[id].sums.self_ns += change_ns;
        tree[id].sums.self.cpu_ns += change_ns;
    }
}

}  // namespace luge::analysis
