// What OTF and OTF2 share. Each writes an archive of several files, and has counters but no other instants.
#pragma once

#include "analysis/event_values.h"
#include "formats/timeline.h"

namespace luge::formats {

class ArchiveSink : public TimelineSink {
public:
    explicit ArchiveSink(const trace::Trace& trace) : trace_(trace) {}

    // Any other instant becomes a slice that takes no time.
    void instant(const TimelineLane& lane, trace::Nanos time, const analysis::Call& call) override {
        if (trace_.names[call.name].role == trace::Role::kCounter)
            return counter(lane, time, call.name, analysis::counter_value(call.arguments));
        begin(lane, time, call);
        end(lane, time, {call.name});
    }

protected:
    virtual void counter(const TimelineLane& lane, trace::Nanos time, trace::NameId name, double value) = 0;

    const trace::Trace& trace_;
};

template <typename Sink, typename Archive>
Exported write_archive(const analysis::Selection& selection, const ExportOptions& options, Archive& archive) {
    Sink sink(selection.trace(), archive);
    Exported exported = write_timeline(selection, options, sink);
    sink.finish();
    exported.bytes = archive.finish();
    exported.path = archive.anchor();
    return exported;
}

}  // namespace luge::formats
