// What the rows of a timeline are called. A lane has one row for each depth of its calls.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "trace/span.h"
#include "trace/trace.h"

namespace luge::analysis::timeline {

using trace::NameId;
using trace::Nanos;
using trace::TrackId;

struct LaneId {
    enum class Type : uint8_t {
        kTrack,    // the calls on a track's own stack; `owner` is the track
        kMarks,    // a track's events that take no time; `owner` is the track
        kFiber,    // `owner` is the file, and `part` the stack
        kCounter,  // `owner` is the process, and `part` the name
    };
    Type type = Type::kTrack;
    uint32_t owner = 0;
    uint32_t part = 0;

    bool is_of_one_track() const { return type == Type::kTrack || type == Type::kMarks; }

    auto operator<=>(const LaneId&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct RowId {
    LaneId lane;
    uint32_t depth = 0;

    auto operator<=>(const RowId&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Depths {
    uint32_t first = 0;
    uint32_t last = UINT32_MAX;
};
using RowChoice = std::map<LaneId, Depths>;

// Where the calls of that stack are shown.
LaneId lane_of_stack(const trace::Block& block, trace::StackId stack);
// The row that shows a span. Nothing for an annotation, which is shown with its phase.
std::optional<RowId> row_of(const trace::Trace& trace, const trace::Block& block, const trace::Span& span);

// `t3`, `m3`, `f0.12` or `c0.41`.
std::string lane_text(LaneId lane);
std::optional<LaneId> parse_lane(std::string_view text);

}  // namespace luge::analysis::timeline
