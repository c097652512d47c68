#include "recorder/drain/thread_checkpoint.h"

#include <algorithm>

namespace luge::recorder {
namespace {

constexpr uint32_t kSegmentsInABlock = 32;
// A block and a journal entry both list the open calls. Beyond this depth, they would outweigh the events.
constexpr size_t kDeepestSaved = 256 << 10;

enum class Saved : uint8_t { kFinished, kNotStarted, kTooDeep, kRunning };

// How each thread's entry begins. That of a running thread goes on with its TracedThread.
struct EntryHead {
    channel::BufferLocation buffer;
    decltype(ThreadBuffer::generation) generation;
    Saved state;
    RingReader::Cursor read_until;
};

}  // namespace

void ThreadCheckpoint::end_block_if_due() {
    ThreadTrack& track = thread_.track;
    const uint32_t held = ring_.cursor().sequence - saved_sequence_;
    const uint32_t allowance =
        track.context().channel.control().segment_allowance.load(std::memory_order_relaxed);
    const bool waits = ring_.header().waits.load(std::memory_order_relaxed) != 0;
    if (held < (waits ? 1 : std::clamp<uint32_t>(allowance / 2, 1, kSegmentsInABlock))) return;
    track.set_unsaved();
    // A thread whose start was overwritten has no track, but needs its segments back all the same.
    if (track.has_started() && track.builder().depth() <= kDeepestSaved) track.builder().writer().cut();
    thread_.heap.write_out();
}

bool ThreadCheckpoint::is_due() {
    end_block_if_due();
    ThreadTrack& track = thread_.track;
    // The writer ends a block by itself when that is full.
    return track.is_unsaved() || (track.has_started() && track.builder().writer().blocks() != saved_blocks_);
}

void ThreadCheckpoint::save(Journal& journal, bool saves_lanes) {
    ThreadTrack& track = thread_.track;
    thread_.counts.save_counters(journal);
    // With changed lanes, the collector has asked is_due() already, and a second answer might differ.
    if (has_changed_lanes_ ? !saves_lanes : !is_due()) return;
    thread_.heap.write_out();
    track.set_unsaved(false);
    has_changed_lanes_ = false;
    saved_sequence_ = ring_.cursor().sequence;
    const Saved state = !track.has_started()                      ? Saved::kNotStarted
                        : track.builder().depth() > kDeepestSaved ? Saved::kTooDeep
                                                                  : Saved::kRunning;
    Packer packer;
    packer.add(EntryHead{thread_.buffer.location, thread_.buffer.generation, state, ring_.cursor()});
    if (state == Saved::kRunning) thread_.save(packer);
    if (track.has_started()) saved_blocks_ = track.builder().writer().blocks();
    journal.set(Journal::Topic::kThread, thread_.buffer.location.index, packer.take());
}

void ThreadCheckpoint::save_as_finished(Journal& journal) const {
    const ThreadBuffer& buffer = thread_.buffer;
    journal.set(Journal::Topic::kThread, buffer.location.index,
                Packer().add(EntryHead{buffer.location, buffer.generation, Saved::kFinished, {}}).take());
    journal.erase(Journal::Topic::kCounters, buffer.location.index);
}

channel::BufferLocation ThreadCheckpoint::saved_buffer(const std::string& entry) {
    EntryHead head{};
    Unpacker(entry).get(head);
    return head.buffer;
}

bool ThreadCheckpoint::restore(const Journal::Entries& journal, const ProcessFinder& find_process) {
    if (ring_.header().position.load().started == 0) return false;
    const auto entry = journal.find({Journal::Topic::kThread, thread_.buffer.location.index});
    if (entry == journal.end()) return true;
    Unpacker unpacker(entry->second);
    EntryHead head{};
    unpacker.get(head);
    if (head.generation != ring_.header().generation) return true;  // a new thread has the buffer
    if (head.state == Saved::kTooDeep) {
        thread_.track.context().gaps.add(
            {.what =
                 "the last calls of a thread were lost with the recorder, as its stack was too deep to save",
             .cuts_recording = true});
    }
    if (head.state == Saved::kFinished || head.state == Saved::kTooDeep) return false;
    ring_.seek(head.read_until);
    saved_sequence_ = head.read_until.sequence;
    if (head.state == Saved::kNotStarted) return true;
    thread_.restore(unpacker, find_process);
    thread_.counts.restore_counters(journal);
    return true;
}

}  // namespace luge::recorder
