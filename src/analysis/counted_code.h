// What can be said of a thread that was last seen in counted code, which leaves no frames.
//
// The trace names the counted function that the thread entered last. Before that function was demoted, its
// calls were timed, and those show which other counted functions lie on the way to it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "trace/block_reader.h"
#include "trace/trace.h"

namespace luge::analysis {

class CountedCode {
public:
    explicit CountedCode(const trace::Trace& trace);

    // By name, whether the function was demoted.
    const std::vector<bool>& is_counted() const { return is_counted_; }

    struct Way {
        std::vector<trace::NameId> callers;  // outermost first
        bool is_one_of_several = false;      // then it is the most usual
    };
    // The counted functions between an open call, or the root, and a counted function.
    Way way(std::optional<trace::NameId> open, trace::NameId counted);

private:
    using Path = std::vector<trace::NameId>;
    using Paths = std::map<std::optional<trace::NameId>, std::map<Path, uint64_t>>;  // by the timed caller

    Paths find_paths(trace::NameId counted);
    uint64_t add_paths(std::span<const trace::Span> spans, trace::NameId counted, Paths& paths) const;

    const trace::Trace& trace_;
    trace::BlockReader reader_;
    std::vector<bool> is_counted_;
    std::map<trace::NameId, const trace::Block*> first_counts_;
    std::map<trace::NameId, Paths> paths_;
    uint64_t events_read_ = 0;
};

}  // namespace luge::analysis
