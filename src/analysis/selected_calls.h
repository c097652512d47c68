// Which calls --where and --under have chosen, for an analysis that must go through the others too.
#pragma once

#include "analysis/call_stream.h"

namespace luge::analysis {

class SelectedCalls {
public:
    // Remembers the selected calls of the marked names. The selection must know ends everywhere.
    SelectedCalls(const Selection& selection, const std::function<bool(const trace::Name&)>& is_marked);

    bool is_empty() const { return calls_.empty(); }
    bool has(const Call& call) const;
    // For how long between two times some thread of the process was in a selected call, of any name.
    Nanos time_of(trace::ProcessId process, Nanos from, Nanos to) const;

private:
    struct Stretch {
        trace::ProcessId process;
        Nanos from;
        Nanos to;

        auto operator<=>(const Stretch&) const = default;  // NOLINT(modernize-use-nullptr)
    };

    const trace::Trace& trace_;
    std::vector<CallKey> calls_;      // sorted
    std::vector<Stretch> stretches_;  // sorted
};

}  // namespace luge::analysis
