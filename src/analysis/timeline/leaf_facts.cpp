#include "analysis/timeline/leaf_facts.h"

#include <algorithm>

#include "analysis/distribution.h"
#include "analysis/wake_ups.h"
#include "trace/varint.h"

namespace luge::analysis::timeline {
namespace {

using trace::append_varint;

// Four buckets for each doubling of the duration, so that a bucket's number fits a byte.
uint32_t rough_bucket(uint64_t duration) {
    return bucket_of(std::min<uint64_t>(duration, trace::kMaxTime)) / 8;
}

}  // namespace

void NameRanges::add(std::span<const trace::Span> spans) {
    for (const trace::Span& span : spans) {
        if (!span.begins_call) continue;
        Range& range = ranges_[span.name];
        const auto length = static_cast<uint64_t>(span.to - span.from);
        const uint64_t most = span.has_duration() ? length : UINT64_MAX;
        if (length >= range.least && most <= range.most) [[likely]]
            continue;
        if (range.least == UINT64_MAX) names_.push_back(span.name);
        range = {std::min(range.least, length), std::max(range.most, most)};
    }
}

std::string NameRanges::take_encoded() {
    std::ranges::sort(names_);
    std::string bytes;
    NameId previous = 0;
    for (NameId name : std::exchange(names_, {})) {
        const Range range = std::exchange(ranges_[name], {});
        append_varint(bytes, name - std::exchange(previous, name));
        append_varint(bytes, rough_bucket(range.least));
        append_varint(bytes, rough_bucket(range.most));
    }
    return bytes;
}

bool NameRanges::may_have(std::string_view encoded, std::span<const uint8_t> marked, Nanos least,
                          Nanos most) {
    const uint32_t first = rough_bucket(least);
    const uint32_t last = rough_bucket(most);
    uint64_t name = 0;
    for (trace::VarintReader bytes(encoded); bytes.remaining() > 0;) {
        name += bytes.read(marked.size() - 1 - name);
        const uint64_t own_first = bytes.read();
        const uint64_t own_last = bytes.read();
        if (marked[name] != 0 && own_first <= last && own_last >= first) return true;
    }
    return false;
}

bool is_linked(const trace::Name& name) {
    return name.role == trace::Role::kFlow ||
           (name.role == trace::Role::kCall &&
            (trace::awaits_thread(name.activity) || trace::wakes_thread(name.activity)));
}

void add_link_points(const trace::Trace& trace, const trace::BlockReader& reader,
                     std::span<const trace::Span> spans, std::vector<LinkPoint>& points) {
    for (const trace::Note& note : reader.notes()) {
        if (note.type != trace::kArgumentsNote || !note.span) continue;
        const trace::Span& span = spans[*note.span];
        const trace::Name& name = trace.names[span.name];
        const std::optional<RowId> row = row_of(trace, reader.block(), span);
        if (!row || !is_linked(name)) continue;
        const bool is_flow = name.role == trace::Role::kFlow;
        const FlowPoint flow = is_flow ? flow_point(span.name, note.bytes) : FlowPoint{};
        points.push_back({*row, reader.block().header.track, span.name, span.start, span.end, flow,
                          is_flow ? 0 : object_of(note.bytes), trace::is_finished(span.outcome)});
    }
}

std::string encode_link_points(std::span<const LinkPoint> points) {
    std::string bytes;
    Nanos previous = 0;
    for (const LinkPoint& point : points) {
        append_row(bytes, point.row);
        append_varint(bytes, point.name);
        append_varint(bytes, static_cast<uint32_t>(point.flow.step) * 2 + point.is_finished);
        append_varint(bytes, protozero::encode_zigzag64(point.from - std::exchange(previous, point.from)));
        append_varint(bytes, point.to - point.from);
        append_varint(bytes, point.object != 0 ? point.object : point.flow.link);
    }
    return bytes;
}

void decode_link_points(std::string_view bytes, const trace::Trace& trace, TrackId track,
                        std::vector<LinkPoint>& points) {
    uint64_t time = 0;  // unsigned, so that a damaged time wraps
    for (trace::VarintReader numbers(bytes); numbers.remaining() > 0;) {
        LinkPoint point{read_row(numbers, LaneId::Type::kFiber, UINT32_MAX), track};
        point.name = numbers.read(trace.names.size() - 1);
        const uint64_t flags = numbers.read(static_cast<uint64_t>(FlowStep::kEnd) * 2 + 1);
        point.flow.step = static_cast<FlowStep>(flags / 2);
        point.is_finished = flags % 2 == 1;
        time += protozero::decode_zigzag64(numbers.read());
        point.from = static_cast<Nanos>(time);
        point.to = static_cast<Nanos>(time + numbers.read());
        (trace.names[point.name].role == trace::Role::kFlow ? point.flow.link : point.object) =
            numbers.read();
        points.push_back(point);
    }
}

}  // namespace luge::analysis::timeline
