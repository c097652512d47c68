#include "analysis/heap/heap_comparison.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/name_pattern.h"

namespace luge::analysis {
namespace {

constexpr size_t kMeasures = kComparedMeasures.size();
using Amounts = std::array<HeapAmount, kMeasures>;

void add(Amounts& sum, const Amounts& more) {
    for (size_t measure = 0; measure < kMeasures; measure++) sum[measure] += more[measure];
}

struct Run {
    Amounts whole;
    std::map<std::string, std::pair<Amounts, Amounts>, std::less<>> by_name;  // own and total
    uint32_t interval = 0;
};

// An address names nothing in another build, so a module's functions without symbols count as one.
std::string shared_name(const trace::Trace& trace, NameId name) {
    const std::string_view text = trace.names[name].text;
    const size_t offset = text.rfind("+0x");
    return offset != std::string_view::npos ? fmt::format("{} (no symbol)", text.substr(0, offset))
                                            : std::string(text);
}

Run sum_up(const Selection& selection) {
    const HeapProfile profile = build_heap_profile(selection);
    const PathTree<HeapNode>& tree = profile.tree;
    Run run{.interval = profile.interval};
    std::vector<std::pair<Amounts, Amounts>*> by_frame;
    by_frame.reserve(profile.frames.size());
    for (const HeapFrame& frame : profile.frames)
        by_frame.push_back(&run.by_name[shared_name(selection.trace(), frame.name)]);
    std::vector<Amounts> totals(tree.size());
    for (const HeapEntry& entry : profile.entries) {
        Amounts amounts;
        for (size_t measure = 0; measure < kMeasures; measure++)
            amounts[measure] = HeapView{profile, kComparedMeasures[measure]}.amount_of(entry.sums);
        add(totals[entry.node], amounts);
        NodeId own = entry.node;
        while (own != 0 && profile.frames[tree[own].name].is_standard) own = tree[own].parent;
        if (entry.node != 0) add(by_frame[tree[own != 0 ? own : entry.node].name]->first, amounts);
    }
    for (NodeId id = tree.size() - 1; id != 0; id--) {
        add(totals[tree[id].parent], totals[id]);
        // A recursive call counts with the outermost.
        NodeId outer = tree[id].parent;
        while (outer != 0 && by_frame[tree[outer].name] != by_frame[tree[id].name])
            outer = tree[outer].parent;
        if (outer == 0) add(by_frame[tree[id].name]->second, totals[id]);
    }
    run.whole = totals[0];
    return run;
}

// The noise is the spread among a side's runs, or three standard errors of sampling if that is more.
HeapChanges compare(const std::array<std::vector<Run>, 2>& sides, auto amounts_of) {
    constexpr double kErrors = 3;
    HeapChanges changes;
    for (size_t measure = 0; measure < kMeasures; measure++) {
        std::array<double, 2> means{};
        double variance = 0;
        for (size_t side = 0; side < sides.size(); side++) {
            const auto runs = static_cast<double>(sides[side].size());
            std::vector<double> values;
            for (const Run& run : sides[side]) {
                const HeapAmount amount = amounts_of(run)[measure];
                const auto bytes = static_cast<double>(amount.bytes);
                const double value = kComparedMeasures[measure] == HeapMeasure::kAllocations
                                         ? static_cast<double>(amount.blocks())
                                         : bytes;
                values.push_back(value);
                means[side] += value / runs;
                if (bytes > 0) variance += value * value * run.interval / bytes / (runs * runs);
            }
            const auto [least, most] = std::ranges::minmax(values);
            changes[measure].noise = std::max(changes[measure].noise, most - least);
        }
        changes[measure] = {{means[0], means[1]},
                            std::max(changes[measure].noise, kErrors * std::sqrt(variance))};
    }
    return changes;
}

}  // namespace

HeapComparison compare_heaps(std::span<const Selection* const> old_runs,
                             std::span<const Selection* const> new_runs) {
    std::array<std::vector<Run>, 2> sides;
    std::set<std::string> names;
    for (size_t side = 0; side < sides.size(); side++) {
        for (const Selection* selection : side == 0 ? old_runs : new_runs)
            for (const auto& [name, amounts] : sides[side].emplace_back(sum_up(*selection)).by_name)
                if (!std::ranges::all_of(amounts.second, &HeapAmount::is_zero)) names.insert(name);
    }
    HeapComparison comparison{compare(sides, [](const Run& run) { return run.whole; })};
    for (const std::string& name : names) {
        auto of = [&](const Run& run) {
            const auto found = run.by_name.find(name);
            return found != run.by_name.end() ? found->second : std::pair<Amounts, Amounts>();
        };
        comparison.functions.push_back({name, compare(sides, [&](const Run& run) { return of(run).first; }),
                                        compare(sides, [&](const Run& run) { return of(run).second; })});
    }
    // By the largest share of a whole that the change makes up.
    std::ranges::stable_sort(comparison.functions, std::greater(), [&](const FunctionHeap& function) {
        double share = 0;
        for (size_t measure = 0; measure < kMeasures; measure++) {
            const double change = std::abs(function.own[measure].values.change());
            if (change > function.own[measure].noise)
                share = std::max(share, change / std::max(comparison.whole[measure].values.larger(), 1.0));
        }
        return share;
    });
    return comparison;
}

GateResult check_gate(const HeapComparison& comparison, const Gate& gate) {
    const size_t measure = static_cast<size_t>(gate.measure) - static_cast<size_t>(Measure::kPeak);
    GateResult result;
    auto judge = [&](size_t name, const HeapChange& change) {
        result.names++;
        if (change.values.change() > change.values.old_value * gate.percent / 100)
            result.excesses.push_back({static_cast<NameId>(name), change.values, change.noise});
    };
    if (gate.glob.empty()) judge(0, comparison.whole[measure]);
    for (size_t name = 0; name < comparison.functions.size() && !gate.glob.empty(); name++)
        if (name_matches(gate.glob, comparison.functions[name].name))
            judge(name, comparison.functions[name].total[measure]);
    if (result.names == 0)
        throw Error(
            "--fail-if: '{}' matches no function that allocates in either run; `luge diff --heap --all` "
            "lists them",
            gate.glob);
    std::ranges::stable_sort(result.excesses, std::greater(), [](const Excess& excess) {
        return std::pair(excess.fails(), excess.values.change());
    });
    return result;
}

}  // namespace luge::analysis
