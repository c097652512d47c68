// The gates of `luge diff`: reading them from its options, and saying how they came out.
#pragma once

#include "analysis/comparison.h"
#include "analysis/gates.h"
#include "analysis/heap/heap_comparison.h"
#include "cli/reading.h"

namespace luge::cli {

class Verdicts {
public:
    // Reads --fail-over and --fail-if. Throws a UsageError.
    explicit Verdicts(const Arguments& arguments);

    void judge(const analysis::ComparedRuns& runs, const analysis::Comparison& comparison);
    bool needs_heap() const;
    void judge(const analysis::HeapComparison& heap);
    // Call judge() before asking for any result.
    bool any_fails() const;
    Json json() const;
    // Reports on standard error, so that every output format has the verdicts.
    void tell_excesses() const;

private:
    struct Verdict {
        std::string text;
        analysis::Gate gate;
        bool is_of_whole = false;
        analysis::GateResult result;
    };

    const std::string& name_of(const Verdict& verdict, const analysis::Excess& excess) const;
    std::string describe(const Verdict& verdict, const analysis::Excess& excess) const;

    std::vector<Verdict> verdicts_;
    std::span<const analysis::SharedName> names_;
    std::span<const analysis::FunctionHeap> allocating_;
};

}  // namespace luge::cli
