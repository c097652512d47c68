#include "analysis/why/stretches.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "analysis/wake_ups.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "trace/sighting.h"

namespace luge::analysis {
namespace {

using trace::Span;

constexpr size_t kMostReleases = 1 << 20;

void keep_longer(Sighted& kept, const Sighted& more) {
    if (more.name == kept.name) {
        kept.calls += more.calls;
        kept.length += more.length;
    } else if (more.length > kept.length) {
        kept = more;
    }
}

// One decoded block, from which stretches are taken in the order of their starts.
class BlockView {
public:
    BlockView(const trace::Trace& trace, const trace::Block& block, std::span<const Span> spans,
              std::span<const trace::Note> notes, const OffCpuTimes& off_cpu)
        : trace_(trace), block_(block), spans_(spans), notes_(notes), off_cpu_(off_cpu) {}

    StretchProfile profile_of(const Stretch& stretch) {
        for (; next_ < spans_.size() && spans_[next_].from < stretch.from; next_++) {
            open_.resize(spans_[next_].depth);
            open_.push_back(next_);
        }
        stretch_ = &stretch;
        profile_ = {};
        nodes_.clear();
        noted_.clear();
        is_ever_off_cpu_ = has_any(off_cpu_.within(block_.header.track, stretch.from, stretch.to));
        for (size_t index : open_) add(index);
        for (size_t index = next_; index < spans_.size() && spans_[index].from <= stretch.to; index++)
            add(index);
        add_notes();
        return std::move(profile_);
    }

private:
    static constexpr NodeId kOutside = UINT32_MAX;

    static bool has_any(OffCpuTime time) { return time.blocked_ns + time.preempted_ns > 0; }

    NodeId node_for(const Span& span) {
        const NodeId caller =
            span.depth > 0 && span.depth <= nodes_.size() ? nodes_[span.depth - 1] : kOutside;
        if (caller != kOutside) return profile_.child(caller, span.name);
        if (!stretch_->call)
            return span.depth == stretch_->least_depth ? profile_.child(CallTree::kRoot, span.name)
                                                       : kOutside;
        const bool is_the_call =
            span.name == stretch_->call && span.start == stretch_->from && span.stack == stretch_->stack;
        return is_the_call ? CallTree::kRoot : kOutside;
    }

    void add(size_t index) {
        const Span& span = spans_[index];
        const Nanos from = std::max(span.from, stretch_->from);
        const Nanos to = std::min(span.to, stretch_->to);
        const NodeId id = from <= to ? node_for(span) : kOutside;
        nodes_.resize(span.depth, kOutside);
        nodes_.push_back(id);
        if (id == kOutside) return;
        profile_.tree[id].calls += span.begins_call;
        profile_.tree[id].total_ns += to - from;
        StretchProfile::Facts& facts = profile_.facts[id];
        if (is_ever_off_cpu_) facts.off_cpu.add(off_cpu_.within(block_.header.track, from, to));
        // A sighting needs a silence, which no short call has.
        constexpr Nanos kShortestSilenceNs = 100'000;
        const Nanos call_from = std::max(span.start, stretch_->from);
        const Nanos call_to = std::min(span.end, stretch_->to);
        const bool is_longest = trace_.names[span.name].activity != trace::Activity::kNone &&
                                span.begins_call &&
                                call_to - call_from >= facts.longest.to - facts.longest.from;
        if (is_longest) facts.longest = {block_.header.track, call_from, call_to};
        if (is_longest || call_to - call_from >= kShortestSilenceNs) noted_[index] = id;
    }

    void add_notes() {
        if (noted_.empty()) return;
        if (notes_by_span_.empty()) {
            for (const trace::Note& note : notes_)
                if (note.span) notes_by_span_.push_back(&note);
            std::ranges::stable_sort(notes_by_span_, {}, &trace::Note::span);
        }
        for (const auto& [index, id] : noted_) {
            StretchProfile::Facts& facts = profile_.facts[id];
            const bool is_longest = facts.longest.from == std::max(spans_[index].start, stretch_->from) &&
                                    facts.longest.arguments.empty();
            const std::optional<uint32_t> span = index;
            for (auto at = std::ranges::lower_bound(notes_by_span_, span, {}, &trace::Note::span);
                 at != notes_by_span_.end() && (*at)->span == span; ++at) {
                const trace::Note* note = *at;
                if (note->type == trace::kSightingNote) add_sighting(*note, facts);
                if (is_longest && note->type <= trace::kResultNote) facts.longest.arguments += note->bytes;
            }
        }
    }

    void add_sighting(const trace::Note& note, StretchProfile::Facts& facts) const {
        using What = trace::Sighting::What;
        const auto sighting = trace::read_sighting(note.bytes, trace_.files[block_.file]);
        if (!sighting || sighting->what == What::kCaller) return;
        const Nanos from = note.time + sighting->delay;
        const Nanos to = from + sighting->length;
        if (to < stretch_->from || from > stretch_->to) return;
        const OffCpuTime off = off_cpu_.within(block_.header.track, from, to);
        keep_longer(
            sighting->what == What::kStuck ? facts.stuck : facts.calling,
            {sighting->counts[0].name, sighting->counts[0].calls, sighting->length - off.preempted_ns});
    }

    const trace::Trace& trace_;
    const trace::Block& block_;
    const std::span<const Span> spans_;
    const std::span<const trace::Note> notes_;
    const OffCpuTimes& off_cpu_;
    std::vector<const trace::Note*> notes_by_span_;
    size_t next_ = 0;           // the first span that does not start before the stretch
    std::vector<size_t> open_;  // the last one before it, and its callers

    const Stretch* stretch_ = nullptr;
    StretchProfile profile_;
    bool is_ever_off_cpu_ = false;
    std::vector<NodeId> nodes_;       // by depth
    std::map<size_t, NodeId> noted_;  // the spans whose notes may matter
};

class StretchReader {
public:
    StretchReader(const Selection& everything, const StretchRequest& request)
        : everything_(everything),
          trace_(everything.trace()),
          request_(request),
          blocks_left_(request.stretches.size()) {
        find_jobs();
    }

    void run() {
        std::map<trace::TrackId, Windows> windows;
        for (const Job& job : jobs_)
            for (size_t index : job.stretches)
                windows[job.block->header.track].add(stretch(index).from, stretch(index).to);
        for (const Stretch& each : request_.stretches) windows[each.track].add(each.from, each.to);
        for (auto& [track, own] : windows) own.merge();
        off_cpu_.emplace(trace_, windows);

        for (size_t index = 0; index < blocks_left_.size(); index++)
            if (blocks_left_[index] == 0) hand_over(index, {});
        std::vector<trace::BlockReader> readers = trace::readers_for_workers(trace_);
        Progress progress("Looking at the calls", jobs_.size());
        parallel_for(jobs_.size(), [&](size_t job, unsigned worker) {
            read(jobs_[job], readers[worker]);
            progress.add(1);
        });
        if (request_.releases != nullptr) std::ranges::sort(*request_.releases);
    }

private:
    struct Job {
        const trace::Block* block;
        std::vector<size_t> stretches;  // by their starts
    };

    const Stretch& stretch(size_t index) const { return request_.stretches[index]; }

    void find_jobs() {
        std::map<trace::TrackId, std::vector<size_t>> by_track;
        std::vector<size_t> on_fibers;
        std::set<trace::ProcessId> processes;
        for (size_t index = 0; index < request_.stretches.size(); index++) {
            (stretch(index).stack != 0 ? on_fibers : by_track[stretch(index).track]).push_back(index);
            processes.insert(trace_.tracks[stretch(index).track].process);
        }
        const bool has_releases =
            request_.releases != nullptr &&
            std::ranges::any_of(trace_.names, trace::wakes_thread, &trace::Name::activity);
        for (const trace::Block* block : everything_.blocks()) {
            const trace::BlockHeader& header = block->header;
            const trace::ProcessId process = trace_.tracks[header.track].process;
            if (!processes.contains(process)) continue;
            Job job{block};
            for (const std::vector<size_t>* indexes : {&by_track[header.track], &on_fibers}) {
                std::ranges::copy_if(*indexes, std::back_inserter(job.stretches), [&](size_t index) {
                    return stretch(index).from <= header.to && stretch(index).to >= header.from &&
                           trace_.tracks[stretch(index).track].process == process;
                });
            }
            std::ranges::sort(job.stretches, {}, [&](size_t index) { return stretch(index).from; });
            for (size_t index : job.stretches) blocks_left_[index]++;
            if (!job.stretches.empty() ||
                (has_releases && request_.release_windows.touch(header.from, header.to)))
                jobs_.push_back(std::move(job));
        }
    }

    void read(const Job& job, trace::BlockReader& reader) {
        const std::span<const Span> spans = everything_.read(reader, *job.block);
        BlockView view(trace_, *job.block, spans, reader.notes(), *off_cpu_);
        for (size_t index : job.stretches) {
            StretchProfile part = view.profile_of(stretch(index));
            std::lock_guard lock(mutex_);
            if (auto earlier = unfinished_.extract(index)) {
                earlier.mapped().merge(part);
                part = std::move(earlier.mapped());
            }
            if (--blocks_left_[index] == 0)
                hand_over(index, std::move(part));
            else
                unfinished_[index] = std::move(part);
        }
        if (request_.releases != nullptr) add_releases(job.block->header.track, spans, reader.notes());
    }

    void add_releases(trace::TrackId track, std::span<const Span> spans, std::span<const trace::Note> notes) {
        std::vector<Release> found;
        for (const trace::Note& note : notes) {
            if (note.type == trace::kArgumentsNote && note.span &&
                trace::wakes_thread(trace_.names[spans[*note.span].name].activity) &&
                request_.release_windows.touch(note.time, note.time))
                found.push_back({trace_.tracks[track].process, object_of(note.bytes), note.time, track});
        }
        std::lock_guard lock(mutex_);
        if (request_.releases->size() < kMostReleases)
            request_.releases->insert(request_.releases->end(), found.begin(), found.end());
    }

    // A window has no span of its own.
    void hand_over(size_t index, StretchProfile profile) const {
        if (const Stretch& window = stretch(index); !window.call) {
            profile.tree[CallTree::kRoot].total_ns = window.to - window.from;
            profile.facts[CallTree::kRoot].off_cpu = off_cpu_->within(window.track, window.from, window.to);
        }
        request_.take(index, std::move(profile));
    }

    const Selection& everything_;
    const trace::Trace& trace_;
    const StretchRequest& request_;
    std::vector<Job> jobs_;
    std::optional<OffCpuTimes> off_cpu_;
    std::mutex mutex_;
    std::vector<size_t> blocks_left_;  // by stretch
    std::map<size_t, StretchProfile> unfinished_;
};

}  // namespace

NodeId StretchProfile::child(NodeId parent, NameId name) {
    const NodeId id = tree.child(parent, name);
    if (id == facts.size()) facts.emplace_back();
    return id;
}

void StretchProfile::merge(const StretchProfile& other) {
    std::vector<NodeId> ours(other.tree.size(), CallTree::kRoot);
    for (NodeId id = 0; id < other.tree.size(); id++) {
        if (id != CallTree::kRoot) ours[id] = child(ours[other.tree[id].parent], other.tree[id].name);
        tree[ours[id]].calls += other.tree[id].calls;
        tree[ours[id]].total_ns += other.tree[id].total_ns;
        Facts& own = facts[ours[id]];
        const Facts& more = other.facts[id];
        own.off_cpu.add(more.off_cpu);
        if (more.longest.to - more.longest.from > own.longest.to - own.longest.from)
            own.longest = more.longest;
        keep_longer(own.stuck, more.stuck);
        keep_longer(own.calling, more.calling);
    }
}

StretchProfile StretchProfile::without_shorter_than(uint64_t least_ns) const {
    StretchProfile kept;
    std::vector<NodeId> ours(tree.size(), CallTree::kRoot);
    for (NodeId id = 0; id < tree.size(); id++) {
        if (id != CallTree::kRoot && tree[id].total_ns < least_ns) continue;
        if (id != CallTree::kRoot) ours[id] = kept.child(ours[tree[id].parent], tree[id].name);
        kept.tree[ours[id]].calls = tree[id].calls;
        kept.tree[ours[id]].total_ns = tree[id].total_ns;
        kept.facts[ours[id]] = facts[id];
    }
    return kept;
}

void read_stretches(const Selection& everything, const StretchRequest& request) {
    StretchReader(everything, request).run();
}

}  // namespace luge::analysis
