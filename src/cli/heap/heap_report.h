// Prints rankings of a heap's call paths, for `luge heap` and `luge last`.
#pragma once

#include "analysis/heap/heap_view.h"
#include "cli/reading.h"

namespace luge::cli {

// In the order of trace::Pool.
inline constexpr std::array<std::string_view, trace::kPools> kPoolNames = {"malloc", "own",  "mmap",
                                                                           "brk",    "file", "reserved"};

// `1.25 MB in 20 blocks`
std::string amount_text(trace::HeapAmount amount);
void warn_about_unhooked(const trace::Trace& trace);
void print_ranking(Output& output, const trace::Trace& trace, const analysis::HeapView& view,
                   const analysis::HeapRanking& ranking);
Json::Members row_json(const trace::Trace& trace, const analysis::HeapView& view,
                       const analysis::HeapRow& row);

// What the processes that did not exit were holding at their ends. It is empty for a trace without a heap.
class HeldAtEnd {
public:
    explicit HeldAtEnd(const analysis::Selection& selection);

    void print(Output& output) const;
    Json json() const;

private:
    const trace::Trace& trace_;
    analysis::HeapProfile profile_;
    std::vector<trace::ProcessId> processes_;  // those that held most first
};

}  // namespace luge::cli
