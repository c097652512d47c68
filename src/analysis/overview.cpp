#include "analysis/overview.h"

#include <algorithm>

#include "support/parallel.h"
#include "support/progress.h"

namespace luge::analysis {
namespace {

void verify(const trace::Trace& trace, const std::vector<trace::Block>& blocks) {
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(trace);
    Progress progress("Checking the trace", blocks.size());
    parallel_for(blocks.size(), [&](size_t index, unsigned worker) {
        readers[worker].verify(blocks[index]);
        progress.add(1);
    });
}

}  // namespace

Overview survey(const Selection& selection) {
    const trace::Trace& trace = selection.trace();
    verify(trace, trace.event_blocks);
    verify(trace, trace.call_end_blocks);

    std::vector<uint64_t> counted(trace.tracks.size());
    trace::BlockReader reader(trace);
    for (const trace::Block& block : trace.count_blocks) {
        for (const trace::Count& count : reader.counts(block)) counted[block.header.track] += count.calls;
    }

    std::vector<uint64_t> timed;
    timed.reserve(trace.tracks.size());
    for (const trace::TrackInfo& track : trace.tracks) timed.push_back(track.calls);
    for (const trace::Block& block : trace.sum_blocks)
        for (const trace::Sums::Path& path : reader.sums(block).paths)
            timed[block.header.track] += path.calls;

    Overview overview;
    for (const trace::TraceFile& file : trace.files) overview.bytes += file.size;
    for (const trace::ProcessInfo& process : trace.processes) overview.processes.push_back({&process});
    for (const trace::TrackInfo& track : trace.tracks) {
        if (!selection.has_track(track.id) || track.is_background()) continue;
        Overview::Process& process = overview.processes[track.process];
        if (track.type == trace::Track::Type::kThread)
            process.threads.push_back({&track, timed[track.id], counted[track.id]});
        if (track.type == trace::Track::Type::kQueue) process.queue_calls[track.name] += timed[track.id];
        process.calls += timed[track.id] + counted[track.id];
        overview.timed_calls += timed[track.id];
        overview.counted_calls += counted[track.id];
    }
    std::erase_if(overview.processes, [&](const Overview::Process& entry) {
        return !selection.has_process(entry.process->id) ||
               (!selection.filter().threads.empty() && entry.threads.empty());
    });
    std::ranges::stable_sort(overview.processes, {},
                             [](const Overview::Process& entry) { return entry.process->start; });
    return overview;
}

}  // namespace luge::analysis
