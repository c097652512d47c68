#include "analysis/timeline/lane.h"

#include <fmt/format.h>

#include <cstdio>

namespace luge::analysis::timeline {
namespace {

constexpr std::string_view kLetters = "tmfc";  // by LaneId::Type

}  // namespace

LaneId::Numbers LaneId::numbers() const {
    if (type == Type::kFiber) return {file, fiber};
    if (type == Type::kCounter) return {process, counter};
    return {track, 0};
}

LaneId LaneId::from(Type type, Numbers numbers) {
    if (type == Type::kFiber) return {.type = type, .file = numbers[0], .fiber = numbers[1]};
    if (type == Type::kCounter) return {.type = type, .process = numbers[0], .counter = numbers[1]};
    return {.type = type, .track = numbers[0]};
}

void append_row(std::string& bytes, RowId row) {
    const auto [first, second] = row.lane.numbers();
    for (uint32_t number : {static_cast<uint32_t>(row.lane.type), first, second, row.depth})
        trace::append_varint(bytes, number);
}

RowId read_row(trace::VarintReader& bytes, LaneId::Type last_type, uint32_t most_depth) {
    const auto type = static_cast<LaneId::Type>(bytes.read(static_cast<uint64_t>(last_type)));
    LaneId::Numbers numbers;
    for (uint32_t& number : numbers) number = bytes.read(UINT32_MAX);
    return {LaneId::from(type, numbers), static_cast<uint32_t>(bytes.read(most_depth))};
}

LaneId lane_of_stack(const trace::Block& block, trace::StackId stack) {
    return stack == 0 ? LaneId{LaneId::Type::kTrack, block.header.track}
                      : LaneId{.type = LaneId::Type::kFiber, .file = block.file, .fiber = stack};
}

std::optional<RowId> row_of(const trace::Trace& trace, const trace::Block& block, const trace::Span& span) {
    switch (trace.names[span.name].role) {
        case trace::Role::kCall:
            return RowId{lane_of_stack(block, span.stack), span.depth};
        case trace::Role::kCounter:
            return RowId{{.type = LaneId::Type::kCounter,
                          .process = trace.tracks[block.header.track].process,
                          .counter = span.name}};
        case trace::Role::kAnnotation:
            return std::nullopt;
        default:
            return RowId{{LaneId::Type::kMarks, block.header.track}};
    }
}

std::string lane_text(LaneId lane) {
    const auto [first, second] = lane.numbers();
    const std::string text = fmt::format("{}{}", kLetters[static_cast<size_t>(lane.type)], first);
    return lane.is_of_one_track() ? text : fmt::format("{}.{}", text, second);
}

std::optional<LaneId> parse_lane(std::string_view text) {
    LaneId::Numbers numbers{};
    char letter = 0;
    std::sscanf(std::string(text).c_str(), "%c%9u.%9u", &letter, numbers.data(), &numbers[1]);
    if (kLetters.find(letter) == std::string_view::npos) return std::nullopt;
    const LaneId lane = LaneId::from(static_cast<LaneId::Type>(kLetters.find(letter)), numbers);
    return lane_text(lane) == text ? std::optional(lane) : std::nullopt;
}

}  // namespace luge::analysis::timeline
