// A track for what the kernel tells. It has no open call between two uses, so it needs no entry in the
// journal: a salvage just lacks what had not been written out.
#pragma once

#include "recorder/drain/drain_context.h"

namespace luge::recorder {

class SideTrack {
public:
    SideTrack(DrainContext& context, trace::Track track)
        : file_(context.writer),
          track_(std::move(track)),
          step_ns_(context.clock.step_ns),
          writer_(file_, track_.id = context.next_track++, step_ns_,
                  std::min(context.block_events, trace::TrackWriter::kBlockEvents)) {
        file_.write(track_);
    }

    // The names nest, outermost first, and all last from `from` to `to`.
    void add(std::span<const trace::NameId> names, trace::Nanos from, trace::Nanos to,
             trace::Ending ending = trace::Ending::kReturned) {
        from = in_steps(from);
        for (trace::NameId name : names) writer_.enter(name, from);
        for (to = in_steps(to); !writer_.frames().empty();) writer_.exit(to, ending);
    }
    // Like add(), with a note on the innermost call.
    void add_noted(std::span<const trace::NameId> names, trace::Nanos from, trace::Nanos to, uint32_t type,
                   std::string_view note) {
        from = in_steps(from);
        writer_.enter(names.front(), from);
        writer_.keep_together(2 * names.size());
        for (trace::NameId name : names.subspan(1)) writer_.enter(name, from);
        writer_.note(type, note, from);
        add({}, from, to);
    }

    void add_instant(trace::NameId name, std::string_view arguments, trace::Nanos time) {
        writer_.instant(name, arguments, in_steps(time));
    }
    void flush() { writer_.flush(); }
    // A flight recorder may drop a track that has ended.
    void end() {
        flush();
        track_.ended = writer_.time();
        file_.write(track_);
    }

private:
    trace::Nanos in_steps(trace::Nanos time) const {
        return std::max(time / step_ns_ * step_ns_, writer_.time());
    }

    trace::FileWriter& file_;
    trace::Track track_;
    int64_t step_ns_;
    trace::TrackWriter writer_;
};

}  // namespace luge::recorder
