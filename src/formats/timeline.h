// What the timeline formats share: calls as properly nested slices, on lanes that a viewer can tell apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/call_stream.h"
#include "formats/exporters.h"
#include "trace/arguments.h"

namespace luge::formats {

struct TimelineLane {
    uint32_t id = 0;  // dense, in order of appearance
    const trace::ProcessInfo* process = nullptr;
    bool is_thread = true;  // and not a fiber, a device's queue or a lane for ranges or phases
    bool is_queue = false;
    // For phases that do not nest with the calls of a thread or fiber: the lane of those calls.
    std::optional<uint32_t> beside;
    // The real ids, unless another process has taken them or the lane has none.
    int64_t pid = 0;
    int64_t tid = 0;
    std::string name;
};

struct Slice {
    trace::NameId name = 0;
    trace::Nanos start = 0;
    trace::Nanos end = 0;
    std::vector<trace::Argument> annotations;  // the latest value of each key
};

class TimelineSink {
public:
    virtual ~TimelineSink() = default;

    // A process or lane is added before its first event.
    virtual void add_process(const trace::ProcessInfo& process, int64_t pid) = 0;
    virtual void add_lane(const TimelineLane& lane) = 0;
    // On one lane, times never decrease, and an end closes the innermost slice.
    virtual void begin(const TimelineLane& lane, trace::Nanos time, const analysis::Call& call) = 0;
    virtual void end(const TimelineLane& lane, trace::Nanos time, const Slice& slice) = 0;
    // A name of any role but kCall. An annotation comes here only if it is in no phase.
    virtual void instant(const TimelineLane& lane, trace::Nanos time, const analysis::Call& call) = 0;
};

// Perfetto keeps 255 levels before version 58, and loses track of the nesting beyond them.
constexpr uint32_t kViewerLevels = 250;
// No Linux thread id is as large. A lane's id added to this gives it a thread id of its own.
constexpr int64_t kFirstInventedTid = 1 << 30;

// Slices are cut to the filter's time range. The selection must know ends everywhere.
Exported write_timeline(const analysis::Selection& selection, const ExportOptions& options,
                        TimelineSink& sink, uint32_t usual_levels = UINT32_MAX);

// A lane's name, or else `thread 101`.
std::string title_of(const TimelineLane& lane);

// What a viewer should file a name under: its module, or else its kind.
std::string_view category_of(const trace::Trace& trace, trace::NameId name);

}  // namespace luge::formats
