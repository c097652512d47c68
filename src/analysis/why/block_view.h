// Makes the parts of stretches' profiles that lie within one decoded block.
#pragma once

#include <span>
#include <vector>

#include "analysis/why/evidence.h"
#include "analysis/why/off_cpu_times.h"
#include "analysis/why/stretch_profile.h"

namespace luge::analysis {

class BlockView {
public:
    BlockView(const Evidence& evidence, const OffCpuTimes& off_cpu, const trace::Block& block,
              std::span<const trace::Span> spans, std::span<const trace::Note> notes);

    // Call it in the order of the stretches' starts. The caller merges the parts, and then calls finish().
    StretchProfile part_of(const Stretch& stretch);

private:
    static constexpr NodeId kOutside = UINT32_MAX;

    struct Open {
        size_t span;
        NodeId node;
        NodeId exact;  // `node` if it is exact, or the nearest exact one above it
    };

    Open place(size_t index);
    void add_span(size_t index);
    void add_notes(size_t index, NodeId id, bool is_longest);
    void add_sighting(const trace::Note& note, NodeId host);
    void add_samples_before(Nanos time);
    void add_sample(const Sample& sample);

    const Evidence& evidence_;
    const OffCpuTimes& off_cpu_;
    const trace::Block& block_;
    const std::span<const trace::Span> spans_;
    std::vector<const trace::Note*> notes_;  // by span

    size_t next_ = 0;              // the first span that does not start before the stretch
    std::vector<size_t> earlier_;  // the last span that starts before the stretch, and its callers

    const Stretch* stretch_ = nullptr;
    StretchProfile profile_;
    bool is_ever_off_cpu_ = false;
    std::span<const Sample> samples_;  // that are still to be added
    std::vector<Open> open_;           // by depth
};

}  // namespace luge::analysis
