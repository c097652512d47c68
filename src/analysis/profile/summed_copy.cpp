// Each track's oldest blocks are added to its sums. A thread's samples and its time off the CPU go with the
// calls in which they lie, so the profile is the same wherever the cuts fall.
#include "analysis/profile/summed_copy.h"

#include <algorithm>

#include "analysis/profile/idle_time.h"
#include "analysis/profile/stored_sums.h"
#include "analysis/profile/track_merging.h"
#include "support/error.h"
#include "support/progress.h"
#include "trace/heap/cut.h"

namespace luge::analysis {
namespace {

using trace::Block;
using trace::TrackId;
using trace::TrackInfo;
using Type = trace::Track::Type;

// By then the recorder has written what the kernel reports of a moment.
constexpr Nanos kSettledNs = 1'200'000'000;

// What becomes of one track's events.
struct Cut {
    bool is_over = false;     // nothing more comes, and all is summed
    Nanos until = INT64_MIN;  // the blocks that end by then are summed
};

std::vector<Cut> choose_cuts(const trace::Trace& trace, Nanos settled) {
    std::vector<Cut> cuts(trace.tracks.size());
    for (const TrackInfo& track : trace.tracks) {
        const TrackInfo& owner = trace.tracks[track.thread.value_or(track.id)];
        const std::optional<Nanos> end =
            owner.ended || !owner.is_background() ? owner.ended : trace.processes[owner.process].end.time;
        const bool is_over = trace.files[0].finished || (end && *end <= settled);
        cuts[track.id] = {is_over, is_over ? INT64_MAX : track.summed_until.value_or(INT64_MIN)};
    }
    for (const Block& block : trace.event_blocks) {
        Cut& cut = cuts[block.header.track];
        // A snapshot finds the open calls in a track's newest block.
        const bool stays = block.ends_track && !trace.tracks[block.header.track].is_background();
        if (block.header.to <= settled && !stays) cut.until = std::max(cut.until, block.header.to);
    }
    for (const TrackInfo& track : trace.tracks)
        if (track.thread && !cuts[track.id].is_over)
            cuts[track.id].until = std::max(cuts[*track.thread].until, INT64_MIN + 1) - 1;
    return cuts;
}

trace::Trace open_prefix(const trace::FilePrefix& source, trace::FileIndex index) {
    index.held = source.file;
    // A gap may be written after an earlier cut has joined its process to another.
    for (trace::Gap& gap : index.gaps)
        if (gap.process && !index.processes.contains(*gap.process)) gap.process.reset();
    return {source.file->present_path().value_or(""), std::move(index)};
}

class SummedCopy {
public:
    SummedCopy(const trace::FilePrefix& source, const std::filesystem::path& path)
        : source_(source),
          index_(trace::index_file(*source.file, source.bytes, path)),
          trace_(open_prefix(source, index_)),
          cuts_(choose_cuts(trace_, source.time - kSettledNs)),
          writer_(path, index_.recording.value_or(trace::Recording())),
          stored_names_(trace_.names.size(), trace::kMaxNames) {
        const std::vector<NameId>& names = trace_.files[0].names;
        for (size_t stored = names.size(); stored-- > 0;)
            if (names[stored] != trace::kLostName) stored_names_[names[stored]] = stored;
        // The trace has numbered the tracks and processes anew, in the same order.
        for (const auto& [id, track] : index_.tracks) stored_tracks_.push_back(id);
        for (const auto& [id, process] : index_.processes) stored_processes_.push_back(id);
        if (!index_.recording || stored_tracks_.size() != trace_.tracks.size() ||
            stored_processes_.size() != trace_.processes.size())
            throw Error("the recording's file is damaged");
        trace::shorten_lists(index_);
    }

    trace::Window write() {
        trace::Window window = index_.window.value_or(trace::Window{.keeps_sums = true});
        window.cuts++;
        std::vector<const trace::StoredBlock*> kept = set_aside_newest();
        const Selection selection(trace_, {});
        Samples samples(trace_);
        samples.load(selection, Samples::Events::kKept);
        const PathReader reader(selection, samples);
        const TrackMerging merging = merge_ended_tracks(reader);

        write_descriptions(merging, window);
        write_sums(merging, selection, reader, samples);
        trace::cut_heap(*source_.file, index_, trace::kMaxTime, std::nullopt, writer_);
        trace::copy_blocks(*source_.file, std::move(kept), writer_);
        if (index_.end) writer_.finish(*index_.end);
        writer_.flush();
        if (std::optional<std::string> failure = writer_.failure()) throw Error("{}", *failure);
        if (trace_.is_damaged()) throw Error("the recording's file is damaged");
        return window;
    }

private:
    bool is_summed(const Block& block) const { return block.header.to <= cuts_[block.header.track].until; }

    // Takes the blocks that stay as they are out of the trace, and returns them. Those of a thread's samples
    // and time off the CPU stay in it too, since a part of them may lie in summed calls.
    std::vector<const trace::StoredBlock*> set_aside_newest() {
        std::set<uint64_t> offsets;
        for (const std::vector<Block>* blocks : {&trace_.event_blocks, &trace_.call_end_blocks})
            for (const Block& block : *blocks)
                if (!is_summed(block)) offsets.insert(block.offset);
        std::erase_if(trace_.event_blocks, [&](const Block& block) {
            return !is_summed(block) && !trace_.tracks[block.header.track].thread;
        });
        for (Block& block : trace_.event_blocks) block.ends_track &= cuts_[block.header.track].is_over;
        std::vector<const trace::StoredBlock*> kept;
        for (const trace::StoredBlock& block : index_.blocks)
            if (offsets.contains(block.offset)) kept.push_back(&block);
        return kept;
    }

    TrackMerging merge_ended_tracks(const PathReader& reader) const {
        std::vector<bool> is_over;
        is_over.reserve(cuts_.size());
        // A track that loses its description must get no more blocks, and the kernel's reports may come late.
        for (const TrackInfo& track : trace_.tracks)
            is_over.push_back(cuts_[track.id].is_over &&
                              (trace_.files[0].finished || !track.is_background() || track.ended));
        for (const TrackInfo& track : trace_.tracks)
            if (track.thread && !is_over[track.id]) is_over[*track.thread] = false;
        for (const TrackInfo& track : trace_.tracks)
            if (track.thread) is_over[track.id] = is_over[*track.thread];
        std::set<trace::ProcessId> launched;
        for (trace::ProcessId stored : trace::launched_programs(index_))
            launched.insert(std::ranges::lower_bound(stored_processes_, stored) - stored_processes_.begin());
        return choose_merging(trace_, reader, is_over, launched);
    }

    void write_descriptions(const TrackMerging& merging, const trace::Window& window) {
        if (index_.channel && !index_.end) writer_.write(*index_.channel);
        for (const auto& [id, module] : index_.modules) writer_.write(module);
        for (const auto& [id, name] : index_.names) writer_.write(name);
        std::set<trace::ProcessId> processes;
        for (const auto& [id, merged] : merging.processes) {
            trace::Process process = index_.processes[stored_processes_[id]];
            process.merged = merged;
            processes.insert(process.id);
            writer_.write(process);
        }
        for (const MergedTrack& merged : merging.tracks) {
            trace::Track track = index_.tracks[stored_tracks_[merged.members.front()]];
            track.process = stored_processes_[merged.process];
            track.tid = merged.tid;
            track.merged = merged.others;
            track.are_merged_lasting = merged.others > 0 && merged.traits.is_lasting;
            writer_.write(track);
        }
        for (const auto& [id, fiber] : index_.fibers)
            if (processes.contains(fiber.process)) writer_.write(fiber);
        for (trace::Gap& gap : index_.gaps) {
            if (gap.process && !processes.contains(*gap.process)) gap.process.reset();
            writer_.write(gap);
        }
        writer_.write(window);
    }

    void write_sums(const TrackMerging& merging, const Selection& selection, const PathReader& reader,
                    Samples& samples) {
        struct Blocks {
            std::vector<const Block*> events;
            std::vector<const Block*> sums;
            std::vector<const Block*> counts;
        };
        std::vector<Blocks> blocks(trace_.tracks.size());
        for (const Block& block : trace_.event_blocks)
            if (is_summed(block) && trace_.tracks[block.header.track].type != Type::kSamples)
                blocks[block.header.track].events.push_back(&block);
        for (const Block& block : trace_.sum_blocks) blocks[block.header.track].sums.push_back(&block);
        for (const Block& block : trace_.count_blocks) blocks[block.header.track].counts.push_back(&block);
        std::map<TrackId, VotesBySite> votes_by_track =
            count_wait_votes(selection, waits_in_dispute(reader.read(), trace_));

        trace::BlockReader block_reader(trace_);
        for (const MergedTrack& merged : merging.tracks) {
            Blocks all;
            std::map<TrackId, Nanos> sampled_until;
            VotesBySite votes;
            for (TrackId member : merged.members) {
                for (auto list : {&Blocks::events, &Blocks::sums, &Blocks::counts})
                    std::ranges::copy(blocks[member].*list, std::back_inserter(all.*list));
                // The trace has only the summed samples of a thread that has no other track.
                const bool is_thread = trace_.tracks[member].type == Type::kThread;
                if (samples.by_thread().contains(member))
                    sampled_until[member] = is_thread ? cuts_[member].until : INT64_MAX;
                for (const auto& [site, more] : votes_by_track[member]) votes[site].add(more);
            }
            const TrackInfo& first = trace_.tracks[merged.members.front()];
            write_counts(first.id, all.counts, block_reader);
            if (all.events.empty() && all.sums.empty() &&
                (sampled_until.empty() || cuts_[first.id].until == INT64_MIN))
                continue;

            TimedPaths paths = reader.read(all.events, sampled_until);
            for (const Block* block : all.sums)
                add_sums(block_reader.sums(*block), merged.traits.key(), samples, paths, votes);
            trace::Sums sums = sums_under(paths.tree.child(paths.tree.kRoot, merged.traits.key()), paths,
                                          paths.group_samples(), samples);
            sums.durations = stored_durations(paths);
            sums.waits = stored_waits(votes);
            const Nanos until = std::clamp(cuts_[first.id].until, first.start, first.end);
            std::string block;
            append_sums_block(block, {.track = stored_tracks_[first.id], .from = first.start, .to = until},
                              sums, stored_names_);
            writer_.write_blocks(block);
        }
    }

    void write_counts(TrackId track, std::span<const Block* const> blocks, trace::BlockReader& reader) {
        std::map<NameId, uint64_t> by_name;
        Nanos from = INT64_MAX;
        Nanos to = INT64_MIN;
        for (const Block* block : blocks) {
            from = std::min(from, block->header.from);
            to = std::max(to, block->header.to);
            for (const trace::Count& count : reader.counts(*block))
                by_name[stored_names_[count.name]] += count.calls;
        }
        std::vector<trace::Count> counts;
        counts.reserve(by_name.size());
        for (const auto& [name, calls] : by_name) counts.push_back({name, calls});
        if (!counts.empty()) writer_.write_counts(stored_tracks_[track], from, to, counts);
    }

    const trace::FilePrefix& source_;
    trace::FileIndex index_;
    trace::Trace trace_;
    const std::vector<Cut> cuts_;  // by track
    trace::FileWriter writer_;
    // By the trace's ids, those of the file.
    std::vector<NameId> stored_names_;
    std::vector<TrackId> stored_tracks_;
    std::vector<trace::ProcessId> stored_processes_;
};

}  // namespace

trace::Window copy_as_sums(const trace::FilePrefix& source, const std::filesystem::path& path) {
    // The terminal is the program's.
    ProgressState unseen;
    struct Restored {
        ProgressState* earlier;
        ~Restored() { ProgressState::of_this_thread = earlier; }
    } const restored{std::exchange(ProgressState::of_this_thread, &unseen)};
    return SummedCopy(source, path).write();
}

}  // namespace luge::analysis
