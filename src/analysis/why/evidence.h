// What a trace can tell about single calls besides their times, whatever the filter.
#pragma once

#include <vector>

#include "analysis/profile/samples.h"

namespace luge::analysis {

struct Evidence {
    explicit Evidence(const trace::Trace& read);

    // Whether a call that lacks this callee in the trace really did not call it.
    bool is_always_timed(NameId id) const {
        const trace::Name& name = trace.names[id];
        return name.activity != trace::Activity::kNone ||
               (counted_calls[id] == 0 && name.kind != trace::Kind::kSample && !name.removed);
    }
    bool has_samples() const { return !samples.by_thread().empty(); }
    // Whether samples tell where it was blocked, and where it ran Luge's code. Those of version 1 do not.
    bool has_states(trace::TrackId track) const { return !recording_of(track).sampler.empty(); }
    // Or else samples tell when it was off the CPU. Version 1 does not say.
    bool has_switches(trace::TrackId track) const {
        return recording_of(track).has_switches || !has_states(track);
    }
    const trace::Recording& recording_of(trace::TrackId track) const {
        return trace.files[trace.tracks[track].file].recording;
    }

    const trace::Trace& trace;
    const Selection everything;
    const Samples samples;
    // By name.
    const std::vector<uint64_t> counted_calls;
    std::vector<Nanos> probe_ns;  // that a timed call has inside it, and leaves in its caller once more
};

}  // namespace luge::analysis
