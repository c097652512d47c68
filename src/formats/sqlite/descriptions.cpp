#include "formats/sqlite/descriptions.h"

#include "support/text.h"

namespace luge::formats {

void add_descriptions(const analysis::Selection& selection, const Database& database) {
    const trace::Trace& trace = selection.trace();
    Insertion processes(database, "processes", 11);
    for (const trace::ProcessInfo& each : trace.processes) {
        processes.add(each.id, trace.files[each.file].recording.host, each.pid, known(each.parent_pid),
                      each.program(), shell_words(each.command), each.start, each.end.time,
                      trace::how_name(each.end.how), each.end.code, each.end.signal);
    }
    Insertion tracks(database, "tracks", 5);
    for (const trace::TrackInfo& each : trace.tracks)
        tracks.add(each.id, each.process, trace::type_name(each.type), known(each.tid), known(each.name));
    Insertion names(database, "names", 9);
    const std::vector<uint64_t> counted = selection.counted_calls();
    for (const trace::Name& each : trace.names) {
        names.add(each.id, each.text, trace::kind_name(each.kind), trace::role_name(each.role),
                  known(trace.module_name(each.id)), known(each.symbol), known(each.file), known(each.line),
                  counted[each.id]);
    }
    Insertion gaps(database, "gaps", 4);
    for (const trace::Gap& each : trace.gaps) gaps.add(each.process, each.time, each.what, each.lost_events);
    Insertion(database, "trace", 3)
        .add(known(trace.files[0].recording.realtime_start - trace.files[0].start), trace.end,
             trace.complete());
}

}  // namespace luge::formats
