// The part of ThreadDrain that keeps the journal in step with the trace, and takes it up again in a salvage.
#include <algorithm>

#include "recorder/drain/thread_drain.h"

namespace luge::recorder {
namespace {

constexpr uint32_t kSegmentsInABlock = 32;
// A block and a journal entry both list the open calls, which would come to outweigh the events.
constexpr size_t kDeepestSaved = 256 << 10;

enum class Saved : uint8_t { kFinished, kNotStarted, kTooDeep, kRunning };

}  // namespace

void ThreadDrain::end_block_if_due() {
    const uint32_t held = ring_.place().sequence - saved_sequence_;
    const uint32_t allowance = context_.channel.control().segment_allowance.load(std::memory_order_relaxed);
    const bool waits = ring_.header().waits.load(std::memory_order_relaxed) != 0;
    if (held < (waits ? 1 : std::clamp<uint32_t>(allowance / 2, 1, kSegmentsInABlock))) return;
    unsaved_ = true;
    // A thread whose start was overwritten has no track, but needs its segments back all the same.
    if (builder_ && builder_->depth() <= kDeepestSaved) builder_->writer().cut();
}

bool ThreadDrain::must_be_saved() {
    end_block_if_due();
    // The writer ends a block by itself when that is full.
    return unsaved_ || (builder_ && builder_->writer().blocks() != saved_blocks_);
}

void ThreadDrain::save(Journal& journal, bool with_ranges) {
    if (std::exchange(counters_unsaved_, false))
        journal.set(Journal::Topic::kCounters, area_.place.index, Packer().add(counters_written_).take());
    // With unsaved ranges, the recorder has asked already, and a second answer might differ.
    if (has_unsaved_ranges_ ? !with_ranges : !must_be_saved()) return;
    unsaved_ = has_unsaved_ranges_ = false;
    saved_sequence_ = ring_.place().sequence;
    Packer packer;
    packer.add(area_.place, area_.generation);
    if (!builder_) {
        packer.add(Saved::kNotStarted, ring_.place());
    } else if (builder_->depth() > kDeepestSaved) {
        packer.add(Saved::kTooDeep);
    } else {
        builder_->writer().cut();
        write_counts(false);
        packer.add(Saved::kRunning, ring_.place(), process_->key, track_.id, track_.tid, track_.name, handle_,
                   own_stack_->high, time_, counted_until_, known_places_, jump_, is_paused_,
                   pending_values_);
        values_.pack(packer);
        builder_->save(packer);
        packer.add(own_stack_->parked.calls, own_stack_->parked.frames, own_stack_->parked.since,
                   own_stack_->parked_at, running_stack_->high);
    }
    if (builder_) saved_blocks_ = builder_->writer().blocks();
    journal.set(Journal::Topic::kThread, area_.place.index, packer.take());
}

void ThreadDrain::save_as_finished(Journal& journal) const {
    journal.set(Journal::Topic::kThread, area_.place.index,
                Packer().add(area_.place, area_.generation, Saved::kFinished).take());
    journal.erase(Journal::Topic::kCounters, area_.place.index);
}

void ThreadDrain::release_saved_segments() const { ring_.release(saved_sequence_); }

channel::AreaOffer ThreadDrain::saved_place(const std::string& entry) {
    channel::AreaOffer place{};
    Unpacker(entry).get(place);
    return place;
}

bool ThreadDrain::restore(const Journal::Entries& journal, const ProcessFinder& find_process) {
    if (ring_.header().position.load().started == 0) return false;
    auto entry = journal.find({Journal::Topic::kThread, area_.place.index});
    if (entry == journal.end()) return true;
    Unpacker unpacker(entry->second);
    channel::AreaOffer place{};
    Saved saved{};
    unpacker.get(place, area_.generation, saved);
    if (area_.generation != ring_.header().generation) return true;  // a new thread has the area
    if (saved == Saved::kTooDeep) {
        context_.gaps.add(
            {.what =
                 "the last calls of a thread were lost with the recorder, as its stack was too deep to save",
             .cuts_recording = true});
    }
    if (saved == Saved::kFinished || saved == Saved::kTooDeep) return false;
    RingReader::Place read;
    unpacker.get(read);
    ring_.seek(read);
    saved_sequence_ = read.sequence;
    if (saved == Saved::kNotStarted) return true;

    channel::ThreadStart thread{};
    trace::Track track;
    trace::Nanos counted_until = 0;
    uint32_t known_places = 0;
    unpacker.get(thread.process_key, track.id, track.tid, track.name, thread.handle, thread.stack_top, time_,
                 counted_until, known_places, jump_, is_paused_, pending_values_);
    values_.unpack(unpacker);
    std::shared_ptr<TracedProcess> process = find_process(thread.process_key);
    if (!process) throw Error("the recorder's journal is damaged");
    track.process = process->description.id;
    start(std::move(process), std::move(track), thread);
    counted_until_ = counted_until;
    known_places_ = known_places;

    StackBuilder& builder = *this->builder();
    builder.restore(unpacker, context_.functions.size());
    own_stack_->parked.unpack(unpacker, context_.functions.size());
    uint64_t running_high = 0;
    unpacker.get(own_stack_->parked.since, own_stack_->parked_at, running_high);
    if (trace::StackId fiber = builder.writer().stack(); fiber != 0)
        running_stack_ = std::make_shared<Stack>(
            Stack{.origin = Stack::Origin::kInferred, .high = running_high, .id = fiber});
    drop_demoted_frames();

    if (auto counters = journal.find({Journal::Topic::kCounters, area_.place.index});
        counters != journal.end()) {
        Unpacker(counters->second).get(counters_written_);
    }
    return true;
}

}  // namespace luge::recorder
