#include "recorder/drain/traced_thread.h"

#include <algorithm>

namespace luge::recorder {
namespace {

constexpr trace::Nanos kQuietNs = 4'000'000'000;

// One list of fields serves for saving and for restoring. First come those that start() needs.
void journal_start(auto& archive, channel::ThreadStart& start, trace::Track& track) {
    archive(start.process_key, start.handle, start.stack_top, track.id, track.tid, track.name);
}

void journal_parts(auto& archive, TracedThread& thread) {
    thread.track.journal_fields(archive);
    thread.counts.journal_fields(archive);
    thread.labels.journal_fields(archive);
    thread.library_calls.journal_fields(archive);
    thread.heap.journal_fields(archive);
}

void write_out(TracedThread& thread) {
    thread.labels.report_crossings();
    trace::TrackWriter& writer = thread.track.builder().writer();
    if (writer.pending() || thread.counts.has_unwritten_entries()) thread.track.set_unsaved();
    writer.flush();
    thread.counts.write_all();
    thread.heap.write_out();
}

}  // namespace

void TracedThread::start(std::shared_ptr<TracedProcess> process, trace::Track description,
                         const channel::ThreadStart& start) {
    handle = start.handle;
    track.start(std::move(process), std::move(description));
    stacks.start(channel::stack_address(start.stack_top));
    counts.start();
}

// A thread's samples can be summed only as far as its track reaches. So the track of a thread that computes
// without calls gets an event that changes nothing, at a time before which no record can still come.
void TracedThread::flush() {
    counts.describe_last_counted();
    const DrainContext& context = track.context();
    trace::TrackWriter& writer = track.builder().writer();
    if (context.marks_quiet_threads && std::max(writer.time(), track.time()) < context.now - kQuietNs)
        writer.switch_stack(writer.stack(), writer.frames(),
                            (context.now - kQuietNs / 4) / context.clock.step_ns * context.clock.step_ns);
    write_out(*this);
}

void TracedThread::finish(trace::Nanos time, bool is_last_of_process) {
    counts.describe_last_counted();
    track.advance_to(std::max(track.time(), time));
    stacks.close_all(is_last_of_process);
    write_out(*this);
}

void TracedThread::save(Packer& packer) {
    track.builder().writer().cut();
    counts.write_entries();
    channel::ThreadStart started{};
    started.process_key = track.process()->key;
    started.handle = handle;
    started.stack_top = stacks.stack_top();
    trace::Track description = track.description();
    journal_start(packer, started, description);
    journal_parts(packer, *this);
    track.builder().save(packer);
    stacks.save(packer);
}

void TracedThread::restore(Unpacker& unpacker, const ProcessFinder& find_process) {
    channel::ThreadStart started{};
    trace::Track description;
    journal_start(unpacker, started, description);
    std::shared_ptr<TracedProcess> process = find_process(started.process_key);
    if (!process) throw Error("the recorder's journal is damaged");
    description.process = process->description.id;
    start(std::move(process), std::move(description), started);
    journal_parts(unpacker, *this);
    track.builder().restore(unpacker, track.context().functions.size());
    stacks.restore(unpacker);
    track.drop_newly_demoted_calls();
}

}  // namespace luge::recorder
