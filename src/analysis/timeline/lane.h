// What the rows of a timeline are called. A lane has one row for each depth of its calls.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "trace/span.h"
#include "trace/trace.h"
#include "trace/varint.h"

namespace luge::analysis::timeline {

using trace::NameId;
using trace::Nanos;
using trace::TrackId;

// The fields that do not apply to its type are 0.
struct LaneId {
    enum class Type : uint8_t {
        kTrack,    // the calls on a track's own stack
        kMarks,    // a track's events that take no time
        kFiber,    // the calls on one fiber of a file
        kCounter,  // the values of one counter of a process
    };
    Type type = Type::kTrack;
    TrackId track = 0;
    uint32_t file = 0;
    trace::StackId fiber = 0;
    trace::ProcessId process = 0;
    NameId counter = 0;

    // The fields that apply, as the index file and the lane's text have them.
    using Numbers = std::array<uint32_t, 2>;
    Numbers numbers() const;
    static LaneId from(Type type, Numbers numbers);

    bool is_of_one_track() const { return type == Type::kTrack || type == Type::kMarks; }

    auto operator<=>(const LaneId&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct RowId {
    LaneId lane;
    uint32_t depth = 0;

    auto operator<=>(const RowId&) const = default;  // NOLINT(modernize-use-nullptr)
};

void append_row(std::string& bytes, RowId row);
// Throws DamagedBlock, also for a type or a depth beyond the given ones.
RowId read_row(trace::VarintReader& bytes, LaneId::Type last_type, uint32_t most_depth);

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
