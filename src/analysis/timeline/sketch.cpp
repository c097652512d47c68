#include "analysis/timeline/sketch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "analysis/event_values.h"
#include "trace/varint.h"

namespace luge::analysis::timeline {
namespace {

using trace::append_varint;
using trace::DamagedBlock;
using trace::Span;

void append_time(std::string& bytes, Nanos time, Nanos previous) {
    append_varint(bytes, protozero::encode_zigzag64(time - previous));
}

Nanos read_time(trace::VarintReader& bytes, Nanos previous) {
    const Nanos time = previous + protozero::decode_zigzag64(bytes.read(uint64_t{8} * trace::kMaxTime));
    if (std::abs(time) > 2 * trace::kMaxTime) throw DamagedBlock("a time is out of range");
    return time;
}

bool exists(LaneId lane, const trace::Trace& trace) {
    switch (lane.type) {
        case LaneId::Type::kFiber:
            return lane.file < trace.files.size();
        case LaneId::Type::kCounter:
            return lane.process < trace.processes.size() && lane.counter < trace.names.size();
        default:
            return lane.track < trace.tracks.size();
    }
}

// Only a lane of several tracks is out of order.
template <typename Item>
void sort_by(std::vector<Item>& items, Nanos Item::*time) {
    if (!std::ranges::is_sorted(items, {}, time)) std::ranges::stable_sort(items, {}, time);
}

}  // namespace

void Row::add(const Reading& reading, unsigned shift) {
    auto first = readings.end();
    while (first != readings.begin() && first[-1].time >> shift == reading.time >> shift) --first;
    if (readings.end() - first == 3) {
        // At least one of three is neither the least nor the greatest.
        const auto [least, greatest] =
            std::ranges::minmax_element(first, readings.end(), {}, &Reading::value);
        while (first == least || first == greatest) ++first;
        readings.erase(first);
    }
    readings.push_back(reading);
}

Row* Sketch::find_row(RowId id) {
    if (scale_.rows != nullptr) {
        const auto chosen = scale_.rows->find(id.lane);
        if (chosen == scale_.rows->end() || id.depth < chosen->second.first || id.depth > chosen->second.last)
            return nullptr;
    }
    return &rows_[id];
}

void Sketch::add_reading(Row& row, Reading reading) const {
    if (reading.time > scale_.to || !std::isfinite(reading.value)) return;
    if (reading.time < scale_.from) row.readings.clear();
    row.add(reading, scale_.shift);
}

void Sketch::add_block(const trace::Trace& trace, const trace::BlockReader& reader,
                       std::span<const Span> spans) {
    const trace::Block& block = reader.block();
    std::unordered_map<trace::StackId, std::vector<Row*>> rows_of_stack;
    trace::StackId stack = 0;
    std::vector<Row*>* by_depth = &rows_of_stack[stack];
    for (const Span& span : spans) {
        const Piece piece{span.from, span.to, span.name, !span.begins_call, !span.has_duration()};
        if (!shows(piece)) continue;
        Row* row = nullptr;
        if (trace.names[span.name].role == trace::Role::kCall) [[likely]] {
            if (span.depth >= kMostRows) continue;
            if (span.stack != stack) by_depth = &rows_of_stack[stack = span.stack];
            while (span.depth >= by_depth->size())
                by_depth->push_back(
                    find_row({lane_of_stack(block, stack), static_cast<uint32_t>(by_depth->size())}));
            row = (*by_depth)[span.depth];
        } else if (const auto id = row_of(trace, block, span); id && id->lane.type == LaneId::Type::kMarks) {
            row = find_row(*id);
        }
        if (row != nullptr) row->add(piece, scale_.shift);
    }
    for (const trace::Note& note : reader.notes()) {
        if (note.type != trace::kArgumentsNote || !note.span) continue;
        const std::optional<RowId> id = row_of(trace, block, spans[*note.span]);
        if (Row* row = id && id->lane.type == LaneId::Type::kCounter ? find_row(*id) : nullptr)
            add_reading(*row, {note.time, counter_value(note.bytes)});
    }
}

void Sketch::add_all(std::span<const Sketch> parts) {
    std::map<RowId, std::vector<const Row*>> sources;
    for (const Sketch& part : parts)
        for (const auto& [id, row] : part.rows_) sources[id].push_back(&row);
    Row all;
    for (const auto& [id, rows] : sources) {
        all.pieces.clear();
        all.readings.clear();
        for (const Row* row : rows) {
            all.pieces.insert(all.pieces.end(), row->pieces.begin(), row->pieces.end());
            all.readings.insert(all.readings.end(), row->readings.begin(), row->readings.end());
        }
        sort_by(all.pieces, &Piece::from);
        sort_by(all.readings, &Reading::time);
        Row& joined = rows_[id];
        for (const Piece& piece : all.pieces) joined.add(piece, scale_.shift);
        for (const Reading& reading : all.readings) add_reading(joined, reading);
    }
}

std::string Sketch::encode() const {
    std::string bytes;
    std::string items;
    for (const auto& [id, row] : rows_) {
        items.clear();
        Nanos previous = 0;
        for (const Piece& piece : row.pieces) {
            append_time(items, piece.from, previous);
            append_time(items, piece.to, piece.from);
            append_varint(items, uint64_t{piece.name} << 2 | piece.continues << 1 | piece.goes_on);
            previous = piece.to;
        }
        for (const Reading& reading : row.readings) {
            append_time(items, reading.time, std::exchange(previous, reading.time));
            // The low bytes of a round number are 0.
            append_varint(items, __builtin_bswap64(std::bit_cast<uint64_t>(reading.value)));
        }
        if (items.empty()) continue;
        append_row(bytes, id);
        append_varint(bytes, items.size());
        bytes += items;
    }
    return bytes;
}

void Sketch::add_encoded(std::string_view bytes, const trace::Trace& trace) {
    for (trace::VarintReader rows(bytes); rows.remaining() > 0;) {
        const RowId id = read_row(rows, LaneId::Type::kCounter, trace::kMaxBlockSpans);
        trace::VarintReader items(rows.read_bytes());
        if (!exists(id.lane, trace)) throw DamagedBlock("a lane is not in the trace");
        Row* row = find_row(id);
        for (Nanos time = 0; row != nullptr && items.remaining() > 0;) {
            const Nanos from = time = read_time(items, time);
            if (id.lane.type == LaneId::Type::kCounter) {
                add_reading(*row, {from, std::bit_cast<double>(__builtin_bswap64(items.read()))});
                continue;
            }
            time = read_time(items, from);
            const uint64_t name = items.read(trace.names.size() * 4 - 1);
            const Piece piece{from, time, static_cast<NameId>(name >> 2), (name & 2) != 0, (name & 1) != 0};
            if (shows(piece)) row->add(piece, scale_.shift);
        }
    }
}

}  // namespace luge::analysis::timeline
