// What a trace can tell about single calls besides their times, whatever the filter.
#pragma once

#include <vector>

#include "analysis/profile/samples.h"

namespace luge::analysis {

struct Evidence {
    explicit Evidence(const trace::Trace& read)
        : trace(read),
          everything(read, {}, Selection::Ends::kEverywhere),
          samples(everything),
          counted_calls(everything.counted_calls()) {}

    // Whether a call that lacks this callee in the trace really did not call it.
    bool is_always_timed(NameId id) const {
        const trace::Name& name = trace.names[id];
        return name.activity != trace::Activity::kNone ||
               (counted_calls[id] == 0 && name.kind != trace::Kind::kSample && !name.removed);
    }
    bool has_samples() const { return !samples.by_thread().empty(); }
    const trace::Recording& recording_of(trace::TrackId track) const {
        return trace.files[trace.tracks[track].file].recording;
    }

    const trace::Trace& trace;
    const Selection everything;
    const Samples samples;
    const std::vector<uint64_t> counted_calls;  // by name
};

}  // namespace luge::analysis
