// Hangs sampled stacks into a call tree, below the timed calls that were open at the time.
#pragma once

#include <map>
#include <vector>

#include "analysis/call_tree.h"

namespace luge::analysis {

// Whether the trace has samples, and the filter lets any through.
bool has_samples(const Selection& selection);

class SampleMerger {
public:
    SampleMerger(const Selection& selection, uint32_t levels);

    // Adds the frames that lie inside the selected spans of a block. Different blocks may come at once.
    void add_within(CallTree& tree, const trace::Block& block, std::span<const trace::Span> spans);
    // Adds the other samples, and takes the time of all from the self time of their timed callers.
    void finish(CallTree& tree) const;

private:
    struct Sample {
        Nanos time;
        uint32_t period_ns;
        NodeId stack;  // in stacks_
        bool is_placed = false;
    };

    void load(trace::BlockReader& reader, const trace::Block& block);
    std::vector<NameId> frames_of(const Sample& sample) const;
    size_t first_untimed(std::span<const NameId> frames, std::span<const trace::Span* const> open) const;
    void hang(CallTree& tree, NodeId parent, uint32_t depth, std::span<const NameId> frames,
              const Sample& sample) const;

    const Selection& selection_;
    const uint32_t levels_;
    CallTree stacks_;
    std::map<trace::TrackId, std::vector<Sample>> by_thread_;  // in order of time
};

}  // namespace luge::analysis
