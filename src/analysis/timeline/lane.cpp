#include "analysis/timeline/lane.h"

#include <fmt/format.h>

#include <cstdio>

namespace luge::analysis::timeline {
namespace {

constexpr std::string_view kLetters = "tmfc";  // by LaneId::Type

}  // namespace

LaneId lane_of_stack(const trace::Block& block, trace::StackId stack) {
    return stack == 0 ? LaneId{LaneId::Type::kTrack, block.header.track}
                      : LaneId{LaneId::Type::kFiber, block.file, stack};
}

std::optional<RowId> row_of(const trace::Trace& trace, const trace::Block& block, const trace::Span& span) {
    switch (trace.names[span.name].role) {
        case trace::Role::kCall:
            return RowId{lane_of_stack(block, span.stack), span.depth};
        case trace::Role::kCounter:
            return RowId{{LaneId::Type::kCounter, trace.tracks[block.header.track].process, span.name}};
        case trace::Role::kAnnotation:
            return std::nullopt;
        default:
            return RowId{{LaneId::Type::kMarks, block.header.track}};
    }
}

std::string lane_text(LaneId lane) {
    const std::string text = fmt::format("{}{}", kLetters[static_cast<size_t>(lane.type)], lane.owner);
    return lane.is_of_one_track() ? text : fmt::format("{}.{}", text, lane.part);
}

std::optional<LaneId> parse_lane(std::string_view text) {
    LaneId lane;
    char letter = 0;
    std::sscanf(std::string(text).c_str(), "%c%9u.%9u", &letter, &lane.owner, &lane.part);
    if (kLetters.find(letter) == std::string_view::npos) return std::nullopt;
    lane.type = static_cast<LaneId::Type>(kLetters.find(letter));
    return lane_text(lane) == text ? std::optional(lane) : std::nullopt;
}

}  // namespace luge::analysis::timeline
