#include "trace/open_calls.h"

#include "trace/track_writer.h"

namespace luge::trace {

void end_open_calls(StoredReader& reader, const StoredBlock& last, Nanos time, uint32_t clock_step_ns,
                    FileWriter& writer) {
    // The open calls are those whose outcome depends on whether the track goes on.
    std::vector<size_t> unknown;
    std::span<const Span> spans = reader.spans(last);
    for (size_t index = 0; index < spans.size(); index++) {
        if (spans[index].outcome == Outcome::kUnknown) unknown.push_back(index);
    }
    if (unknown.empty()) return;
    spans = reader.spans(last, true);
    std::vector<Frame> frames;
    StackId stack = 0;
    for (size_t index : unknown) {
        const Span& span = spans[index];
        if (span.outcome == Outcome::kUnknown) continue;
        frames.push_back({span.name, span.inherited, span.start, span.paused});
        stack = span.stack;
    }

    TrackWriter track(writer, last.header.track, clock_step_ns);
    track.carry_on(stack, frames, last.header.to);
    while (!track.frames().empty()) track.exit(std::max(time, last.header.to), Ending::kUnfinished);
    track.flush();
}

}  // namespace luge::trace
