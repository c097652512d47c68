#include "trace/open_calls.h"

#include <numeric>

#include "trace/block.h"
#include "trace/event_decoder.h"
#include "trace/track_writer.h"

namespace luge::trace {

OpenCalls::OpenCalls(const File& file, const FileIndex& index)
    : file_(file), clock_step_ns_(index.recording ? index.recording->clock_step_ns : 1) {
    if (!index.names.empty()) names_.names.resize(index.names.rbegin()->first + 1);
    std::iota(names_.names.begin(), names_.names.end(), 0);
}

void OpenCalls::end(const StoredBlock& last, Nanos time, FileWriter& writer) const {
    std::string payload_storage;
    const std::string_view payload = read_payload(file_, last, payload_storage);
    std::array<std::string, kEventColumns> column_storage;
    EventColumns columns;
    for (size_t index = 0; index < kEventColumns; index++)
        columns[index] = unpack_column(payload, index, column_storage[index]);

    // The open calls are those whose outcome depends on whether the track goes on.
    std::vector<Span> storage;
    SpanExtras extras;
    Block block{last};
    std::vector<size_t> unknown;
    std::span<const Span> spans = decode_events(names_, block, columns, storage, extras);
    for (size_t index = 0; index < spans.size(); index++) {
        if (spans[index].outcome == Outcome::kUnknown) unknown.push_back(index);
    }
    if (unknown.empty()) return;
    block.ends_track = true;
    spans = decode_events(names_, block, columns, storage, extras);
    std::vector<Frame> frames;
    StackId stack = 0;
    for (size_t index : unknown) {
        const Span& span = spans[index];
        if (span.outcome == Outcome::kUnknown) continue;
        frames.push_back({span.name, span.inherited, span.start, span.paused});
        stack = span.stack;
    }

    TrackWriter track(writer, last.header.track, clock_step_ns_);
    track.carry_on(stack, frames, last.header.to);
    while (!track.frames().empty()) track.exit(std::max(time, last.header.to), Ending::kUnfinished);
    track.flush();
}

}  // namespace luge::trace
