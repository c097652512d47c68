// Each worker sums the blocks that it reads, and empties its sums into the shared ones when they outgrow its
// share of memory. So memory follows the number of paths, and not that of calls or cores.
#include "analysis/profile/timed_paths.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <numeric>

#include "support/parallel.h"

namespace luge::analysis {
namespace {

using trace::Span;
using Type = trace::Track::Type;

constexpr size_t kWorkerNodes = 128 << 10;
constexpr size_t kBytesForTallies = 96 << 20;
constexpr size_t kLeastBytesForTallies = 2 << 20;
constexpr uint64_t kMostCallsInTally = 1U << 31;
constexpr uint32_t kNoSpan = UINT32_MAX;

// For each call that moves between paths, finds its first span and its longest, where it is to be counted. A
// phase that a helper function starts would otherwise count under that helper, and have its time elsewhere.
std::vector<std::pair<uint32_t, uint32_t>> find_longest_paths(std::span<const Span> spans,
                                                              std::span<const trace::Move> moves) {
    std::map<uint32_t, std::pair<uint32_t, uint32_t>>
        calls;  // by their latest spans: the first and the longest
    for (trace::Move move : moves) {
        auto known = calls.extract(move.from);
        auto [first, longest] = known ? known.mapped() : std::pair(move.from, move.from);
        if (spans[move.to].to - spans[move.to].from > spans[longest].to - spans[longest].from)
            longest = move.to;
        calls[move.to] = {first, longest};
    }
    std::vector<std::pair<uint32_t, uint32_t>> shifts;
    shifts.reserve(calls.size());
    for (const auto& [latest, shift] : calls) shifts.push_back(shift);
    return shifts;
}

}  // namespace

class PathReader::Worker {
public:
    explicit Worker(const PathReader& reader)
        : selection_(reader.selection_),
          samples_(reader.samples_),
          reader_(reader),
          off_cpu_reader_(selection_.trace()),
          from_(selection_.filter().from.value_or(INT64_MIN)),
          to_(selection_.filter().to.value_or(INT64_MAX)),
          measures_at_begin_(selection_.knows_ends_everywhere()),
          slot_of_name_(selection_.trace().names.size()) {}

    void add(const trace::BlockReader& reader, std::span<const Span> spans) {
        const trace::BlockHeader& header = reader.block().header;
        top_ = sums_.tree.child(sums_.tree.kRoot, reader_.traits_of(header.track).key());
        spans_ = spans;
        matched_ = selection_.matched_in(reader.block(), spans);
        read_links(reader);
        if (selection_.filter().min_duration > 0 || !matched_.empty() || !links_.empty())
            add_spans<true>();
        else
            add_spans<false>();
        for (const auto& [first, longest] : find_longest_paths(spans, reader.moves())) {
            const bool counts = begins_in_range(spans[first]);
            sums_.tree[placed_[first].node].calls -= counts;
            sums_.tree[placed_[longest].node].calls += counts;
        }
        for (const trace::Note& note : reader.notes())
            if (note.type == trace::kWeightNote && note.span)
                add_weight(*note.span, trace::read_weight_note(note.bytes));
        for (const Sample& sample : samples_.between(header.track, header.from, header.to))
            if (const uint32_t span = span_at(sample.time); span != kNoSpan)
                sums_.samples.emplace_back(placed_[span].node, &sample);
        add_time_off_cpu(header);
    }

    bool is_full() const {
        size_t bytes = slots_.size() * sizeof(Slot);
        for (const Slot& slot : slots_) bytes += slot.durations.heap_bytes();
        return bytes > std::max(kLeastBytesForTallies, kBytesForTallies / usable_cores()) ||
               calls_ > kMostCallsInTally || sums_.tree.size() > kWorkerNodes;
    }

    void empty_into(TimedPaths& shared) {
        for (const Slot& slot : slots_) {
            TimedPaths::Durations& durations = shared.durations[slot.name];
            const uint64_t before = durations.all.count();
            durations.all.add(slot.durations);
            durations.timed_calls += durations.all.count() - before - slot.counted_calls;
            slot_of_name_[slot.name] = nullptr;
        }
        slots_.clear();
        calls_ = 0;

        const TimedPaths own = std::exchange(sums_, {});
        std::vector<NodeId> ids(own.tree.size(), own.tree.kRoot);
        for (NodeId id = 1; id < own.tree.size(); id++) {
            ids[id] = shared.tree.child(ids[own.tree[id].parent], own.tree[id].name);
            shared.tree[ids[id]].calls += own.tree[id].calls;
            shared.tree[ids[id]].total_ns += own.tree[id].total_ns;
        }
        for (const auto& [id, extra] : own.extras) shared.extras[ids[id]].add(extra);
        for (const auto& [id, sample] : own.samples) shared.samples.emplace_back(ids[id], sample);
    }

private:
    struct Slot {
        Tally durations;
        uint64_t counted_calls = 0;
        NameId name = 0;
    };
    struct PlacedSpan {
        NodeId node;
        uint32_t caller;  // the index of the caller's span
    };

    struct OpenSpan {
        NodeId node;
        uint32_t index;
    };

    bool begins_in_range(const Span& span) const { return span.begins_call && span.start < to_; }

    void read_links(const trace::BlockReader& reader) {
        const trace::Trace& trace = selection_.trace();
        const trace::TraceFile& file = trace.files[reader.block().file];
        links_.clear();
        if (!file.recording.has_callers) {
            if (trace.count_blocks.empty()) return;
            for (const Span& span : spans_)
                links_.push_back(has_frames(trace.names[span.name]) ? kUnknownCaller : 0);
            return;
        }
        std::vector<trace::Note> of_later_ends;
        if (reader_.ends_) reader_.ends_->add_callers(reader.block(), spans_, of_later_ends);
        for (std::span<const trace::Note> notes : {reader.notes(), {of_later_ends}}) {
            for (const trace::Note& note : notes) {
                if (note.type != trace::kCallerNote || !note.span) continue;
                const std::optional<uint64_t> caller = trace::read_caller_note(note.bytes);
                links_.resize(spans_.size());
                links_[*note.span] = caller ? file.name(*caller) | kCountedCaller : kUnknownCaller;
            }
        }
    }

    NodeId flagged_node(NodeId caller, uint32_t index) {
        const Span& span = spans_[index];
        const NameId link = links_.empty() ? 0 : links_[index];
        // A caller that was demoted during the call has a span of its own until then.
        if ((link & kCountedCaller) != 0 &&
            (sums_.tree[caller].parent == sums_.tree.kRoot || sums_.name(caller) != (link & ~kNameFlags))) {
            caller = sums_.tree.child(caller, link);
            sums_.tree[caller].total_ns += span.to - span.from;
        }
        return sums_.tree.child(caller, span.name | flags_of(index) | (link & kUnknownCaller));
    }

    NameId flags_of(uint32_t index) const {
        return (selection_.is_long_enough(spans_[index]) ? 0 : kTooShort) |
               (std::ranges::binary_search(matched_, index) ? kMatched : 0);
    }

    template <bool kHasFlags>
    void add_spans() {
        if (placed_.size() <= spans_.size()) {
            placed_.resize(spans_.size() + 1);
            callers_.resize(spans_.size() + 1);
        }
        PlacedSpan* const placed = placed_.data();
        OpenSpan* const callers = callers_.data();
        callers[0] = {top_, kNoSpan};
        for (uint32_t index = 0; index < spans_.size(); index++) {
            const Span& span = spans_[index];
            const OpenSpan caller = callers[span.depth];
            const NodeId id =
                kHasFlags ? flagged_node(caller.node, index) : sums_.tree.child(caller.node, span.name);
            placed[index] = {id, caller.index};
            callers[span.depth + 1] = {id, index};
            TimedNode& node = sums_.tree[id];
            node.calls += begins_in_range(span);
            node.total_ns += span.to - span.from;
            if (is_measured(span)) slot_of(span.name).durations.add(span.duration());
        }
        calls_ += spans_.size();
    }

    // Each call is measured once: at its last span, unless all of them know the duration.
    bool is_measured(const Span& span) const {
        return span.selected && span.has_duration() &&
               (span.begins_call || !(measures_at_begin_ || span.inherited));
    }

    Slot& slot_of(NameId name) {
        Slot* slot = slot_of_name_[name];
        return slot != nullptr ? *slot : add_slot(name);
    }
    [[gnu::noinline]] Slot& add_slot(NameId name) {
        return *(slot_of_name_[name] = &slots_.emplace_back(Slot{.name = name}));
    }

    void add_weight(uint32_t index, uint64_t weight) {
        const Span& span = spans_[index];
        if (weight == 1 || !begins_in_range(span)) return;
        sums_.extras[placed_[index].node].add({.counted_calls = weight - 1, .chosen_calls = 1});
        if (!is_measured(span)) return;
        Slot& slot = slot_of(span.name);
        slot.durations.add(span.duration(), weight - 1);
        slot.counted_calls += weight - 1;
        calls_ += weight;
    }

    // The innermost span that is open at that time, or kNoSpan.
    uint32_t span_at(Nanos time) const {
        uint32_t index = std::ranges::upper_bound(spans_, time, {}, &Span::from) - spans_.begin() - 1;
        while (index != kNoSpan && spans_[index].to <= time) index = placed_[index].caller;
        return index;
    }

    // A thread writes no event while it is off the CPU, so one call has the whole interval.
    void add_time_off_cpu(const trace::BlockHeader& header) {
        const Nanos from = std::max(header.from, from_);
        const Nanos to = std::min(header.to, to_);
        const std::vector<const trace::Block*>& blocks = reader_.off_cpu_blocks_[header.track];
        auto block = std::ranges::lower_bound(blocks, from, {},
                                              [](const trace::Block* each) { return each->header.to; });
        for (; block != blocks.end() && (*block)->header.from < to; ++block) {
            for (const Span& interval : off_cpu_reader_.spans(**block)) {
                const Nanos start = std::max(interval.from, from);
                const Nanos end = std::min(interval.to, to);
                const uint32_t span = start < end ? span_at(std::midpoint(start, end)) : kNoSpan;
                if (span == kNoSpan) continue;
                TimedPaths::Extra& extra = sums_.extras[placed_[span].node];
                const bool is_blocked =
                    selection_.trace().names[interval.name].activity == trace::Activity::kBlocked;
                (is_blocked ? extra.blocked_ns : extra.waiting_ns) +=
                    std::min(end, spans_[span].to) - std::max(start, spans_[span].from);
            }
        }
    }

    const Selection& selection_;
    const Samples& samples_;
    const PathReader& reader_;
    trace::BlockReader off_cpu_reader_;
    const Nanos from_;
    const Nanos to_;
    const bool measures_at_begin_;

    TimedPaths sums_;  // all but the durations, which are in slots_
    std::vector<Slot*> slot_of_name_;
    std::deque<Slot> slots_;
    uint64_t calls_ = 0;

    // The state of the block that is being read.
    NodeId top_ = 0;
    std::span<const Span> spans_;
    std::vector<uint32_t> matched_;
    std::vector<NameId> links_;  // by span: 0, kUnknownCaller, or a name with kCountedCaller. May be empty
    std::vector<PlacedSpan> placed_;  // by span
    std::vector<OpenSpan> callers_;   // by depth: the node and the index of the open span one level up
};

NameId TrackTraits::key() const {
    return NameId{is_thread} | NameId{has_switches} << 1 | NameId{has_states} << 2 | NameId{is_lasting} << 3;
}

TrackTraits TimedPaths::traits_of_top(NodeId id) const {
    const NameId bits = tree[id].name;
    return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0};
}

uint64_t TimedPaths::all_calls(NodeId id) const {
    const auto extra = extras.find(id);
    return tree[id].calls + (extra != extras.end() ? extra->second.counted_calls : 0);
}

std::vector<SampleGroup> TimedPaths::group_samples(bool by_address) const {
    std::map<std::tuple<NodeId, NodeId, trace::ThreadState, trace::CodeOwner, bool, uint64_t>, SampleGroup>
        groups;
    auto add = [&](const SampleGroup& group) {
        const Sample& sample = *group.example;
        groups[{group.node, sample.stack, sample.state, sample.owner, sample.is_beside_stub,
                by_address ? sample.address : 0}]
            .add(group);
    };
    for (const auto& [node, sample] : samples)
        if (sample->weight > sample->cost) add(SampleGroup::of(node, *sample));
    std::ranges::for_each(summed_samples, add);
    std::vector<SampleGroup> sorted;
    sorted.reserve(groups.size());
    for (const auto& [key, group] : groups) sorted.push_back(group);
    return sorted;
}

SampleGroup SampleGroup::of(NodeId node, const Sample& sample) {
    const auto weight = static_cast<double>(sample.weight - sample.cost);
    return {node, &sample, 1, weight, weight * weight, static_cast<double>(sample.cost)};
}

void SampleGroup::add(const SampleGroup& more) {
    *this = {more.node,
             more.example,
             count + more.count,
             weight + more.weight,
             squared_weight + more.squared_weight,
             cost + more.cost};
}

bool has_callers(const trace::Trace& trace) {
    return std::ranges::any_of(trace.files,
                               [](const trace::TraceFile& file) { return file.recording.has_callers; });
}

double mean_period(std::span<const SampleGroup> groups) {
    double weight = 0;
    double squared = 0;
    for (const SampleGroup& group : groups) {
        if (!trace::is_on_cpu(group.example->state)) continue;
        weight += group.weight;
        squared += group.squared_weight;
    }
    return weight > 0 ? squared / weight : 0;
}

PathReader::PathReader(const Selection& selection, const Samples& samples)
    : selection_(selection), samples_(samples), off_cpu_blocks_(selection.trace().tracks.size()) {
    const trace::Trace& trace = selection.trace();
    std::vector<Nanos> longest(trace.processes.size());
    std::vector<bool> has_off_cpu(trace.tracks.size());
    for (const trace::TrackInfo& track : trace.tracks) {
        if (track.type == Type::kThread)
            longest[track.process] = std::max(longest[track.process], track.end - track.start);
        if (track.type == Type::kOffCpu && track.thread) has_off_cpu[*track.thread] = true;
    }
    for (const trace::TrackInfo& track : trace.tracks) {
        const trace::Recording& recording = trace.files[track.file].recording;
        const bool is_thread = track.type == Type::kThread || track.type == Type::kSamples;
        traits_.push_back({.is_thread = is_thread,
                           .has_switches = is_thread && (recording.has_switches || has_off_cpu[track.id]),
                           .has_states = is_thread && !recording.sampler.empty(),
                           .is_lasting = track.merged > 0
                                             ? track.are_merged_lasting
                                             : 2 * (track.end - track.start) >= longest[track.process]});
    }
    for (const trace::Block& block : trace.event_blocks) {
        const trace::TrackInfo& track = trace.tracks[block.header.track];
        if (track.type == Type::kOffCpu && track.thread) off_cpu_blocks_[*track.thread].push_back(&block);
    }
    if (!selection.knows_ends_everywhere() && has_callers(trace))
        ends_.emplace(trace, selection.filter().from.value_or(INT64_MIN),
                      selection.filter().to.value_or(INT64_MAX));
}

TimedPaths PathReader::read() const {
    TimedPaths shared{.durations = std::vector<TimedPaths::Durations>(selection_.trace().names.size())};
    std::mutex mutex;
    std::deque<Worker> workers;
    while (workers.size() < usable_cores()) workers.emplace_back(*this);
    selection_.for_each_block([&](const trace::BlockReader& reader, std::span<Span> spans, unsigned index) {
        workers[index].add(reader, spans);
        if (!workers[index].is_full()) return;
        const std::scoped_lock lock(mutex);
        workers[index].empty_into(shared);
    });
    for (Worker& worker : workers) worker.empty_into(shared);
    std::map<trace::TrackId, Nanos> sampled_until;
    for (const auto& [thread, samples] : samples_.by_thread()) sampled_until[thread] = INT64_MAX;
    add_samples_outside_calls(sampled_until, shared);
    return shared;
}

TimedPaths PathReader::read(std::span<const trace::Block* const> blocks,
                            const std::map<trace::TrackId, Nanos>& sampled_until) const {
    TimedPaths paths{.durations = std::vector<TimedPaths::Durations>(selection_.trace().names.size())};
    Worker worker(*this);
    trace::BlockReader reader(selection_.trace());
    for (const trace::Block* block : blocks) {
        worker.add(reader, selection_.read(reader, *block));
        if (worker.is_full()) worker.empty_into(paths);
    }
    worker.empty_into(paths);
    add_samples_outside_calls(sampled_until, paths);
    return paths;
}

void PathReader::add_samples_outside_calls(const std::map<trace::TrackId, Nanos>& sampled_until,
                                           TimedPaths& paths) const {
    std::vector<const Sample*> inside;
    inside.reserve(paths.samples.size());
    for (const auto& [node, sample] : paths.samples) inside.push_back(sample);
    std::ranges::sort(inside);
    const trace::Trace& trace = selection_.trace();
    for (const auto& [track, until] : sampled_until) {
        if (trace.files[trace.tracks[track].file].recording.is_narrow) continue;
        const NodeId top = paths.tree.child(paths.tree.kRoot, traits_[track].key());
        for (const Sample& sample : samples_.between(track, INT64_MIN, until))
            if (!std::ranges::binary_search(inside, &sample)) paths.samples.emplace_back(top, &sample);
    }
}

}  // namespace luge::analysis
