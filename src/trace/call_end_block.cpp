#include "trace/call_end_block.h"

#include <algorithm>

#include "trace/block.h"
#include "trace/depth_limit.h"
#include "trace/varint.h"

namespace luge::trace {

void decode_call_ends(const TraceFile& file, const BlockHeader& header, std::string_view payload,
                      std::vector<CallEnd>& ends) {
    ends.clear();
    std::string storage;
    VarintReader column(unpack_column(payload, 0, storage));
    auto read_time = [&](Nanos longest) { return static_cast<Nanos>(column.read(longest)); };
    const Nanos length = read_time(header.to - header.from);
    // The innermost calls end first, and those beyond the limit are never asked for.
    const uint32_t skipped = header.items - std::min(header.items, kMostDepth);
    ends.reserve(std::min<size_t>(header.items - skipped, column.remaining()));
    for (uint32_t item = 0; item < header.items; item++) {
        CallEnd call{};
        call.stack = column.read(UINT32_MAX);
        call.rank = column.read(UINT32_MAX);
        call.name = file.name(column.read());
        call.end = header.to - length + read_time(length);
        call.start = call.end - read_time(call.end - header.from);
        if (file.drift != 0) {
            call.start = file.trace_time(call.start);
            call.end = file.trace_time(call.end);
        }
        call.paused = std::min(read_time(kMaxTime), call.end - call.start);
        call.outcome = static_cast<Outcome>(column.read(static_cast<uint64_t>(Outcome::kDropped)));
        if (item >= skipped) ends.push_back(call);
    }
    auto read_notes = [&](size_t index, auto CallEnd::*note) {
        if (index >= count_columns(payload)) return;
        for (VarintReader notes(unpack_column(payload, index, storage)); notes.remaining() > 0;) {
            const uint64_t item = notes.read();
            if (item >= header.items) throw DamagedBlock("a note belongs to no call");
            const std::string_view bytes = notes.read_bytes();
            if (item >= skipped) ends[item - skipped].*note = bytes;
        }
    };
    read_notes(1, &CallEnd::result);
    read_notes(2, &CallEnd::caller);
}

void append_call_ends(std::string& out, TrackId track, std::span<const CallEnd> ends) {
    BlockHeader header{.type = BlockType::kCallEnds,
                       .track = track,
                       .from = std::ranges::min_element(ends, {}, &CallEnd::start)->start,
                       .to = std::ranges::max_element(ends, {}, &CallEnd::end)->end};
    std::string column;
    std::string results;
    std::string callers;
    auto add_note = [&](std::string& notes, std::string_view bytes) {
        append_varint(notes, header.items);
        append_varint(notes, bytes.size());
        notes += bytes;
    };
    append_varint(column, header.to - header.from);
    for (const CallEnd& call : ends) {
        append_varint(column, call.stack);
        append_varint(column, call.rank);
        append_varint(column, call.name);
        append_varint(column, call.end - header.from);
        append_varint(column, call.end - call.start);
        append_varint(column, call.paused);
        append_varint(column, static_cast<uint8_t>(call.outcome));
        if (!call.result.empty()) add_note(results, call.result);
        if (call.caller) add_note(callers, *call.caller);
        header.items++;
    }
    append_block(out, header, {{column}, {results}, {callers}});
}

}  // namespace luge::trace
