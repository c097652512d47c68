// What the timeline formats share: calls as properly nested slices, on lanes that a viewer can tell apart.
#pragma once

#include <cstdint>
#include <string>

#include "analysis/call_stream.h"
#include "formats/exporters.h"

namespace luge::formats {

struct TimelineLane {
    uint32_t id = 0;  // dense, in order of appearance
    const trace::ProcessInfo* process = nullptr;
    bool is_thread = true;  // and not a fiber or a device's queue
    // The real ids, unless another host has taken them or the lane has none.
    int64_t pid = 0;
    int64_t tid = 0;
    std::string name;
};

class TimelineSink {
public:
    virtual ~TimelineSink() = default;

    // Each comes before its first use.
    virtual void add_process(const trace::ProcessInfo& process, int64_t pid) = 0;
    virtual void add_lane(const TimelineLane& lane) = 0;
    // On one lane, times never decrease, and an end closes the innermost slice.
    virtual void begin(const TimelineLane& lane, trace::Nanos time, const analysis::Call& call) = 0;
    virtual void end(const TimelineLane& lane, trace::Nanos time) = 0;
};

// Slices are cut to the time window. The selection must know ends everywhere.
Exported write_timeline(const analysis::Selection& selection, const ExportOptions& options,
                        TimelineSink& sink);

// What a viewer should file a name under: its module, or else its kind.
std::string_view category_of(const trace::Trace& trace, trace::NameId name);

}  // namespace luge::formats
