#include "analysis/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/name_search.h"
#include "support/error.h"
#include "support/name_pattern.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/units.h"
#include "trace/sample_note.h"

namespace luge::analysis {
namespace {

using trace::Block;
using trace::Span;

bool any_set(const auto& flags) { return std::find(flags.begin(), flags.end(), true) != flags.end(); }

bool matches_id_or_name(const std::vector<std::string>& patterns, int id, std::string_view name) {
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
               return pattern == std::to_string(id) || glob_matches(pattern, name);
           });
}

}  // namespace

Selection::Selection(const trace::Trace& trace, Filter filter, Ends ends)
    : trace_(trace),
      filter_(std::move(filter)),
      from_(filter_.from.value_or(INT64_MIN)),
      to_(filter_.to.value_or(INT64_MAX)) {
    check_against_sums();
    check_time_range();
    choose_names();
    choose_tracks();
    if (!filter_.where.empty()) matched_.emplace(require_timeline(trace, "--where"), filter_.where);
    for (const Block& block : trace.event_blocks) {
        if (touches(block)) blocks_.push_back(&block);
    }
    for (const Block& block : trace.sum_blocks) {
        const trace::TrackId track = block.header.track;
        if (trace.tracks[track].type == trace::Track::Type::kSamples ? owners_[track] : tracks_[track])
            sum_blocks_.push_back(&block);
    }
    // A fiber's call may begin on a chosen thread and end on another.
    const bool has_fibers =
        std::ranges::any_of(trace.files, [](const auto& file) { return !file.fibers.empty(); });
    // Sums lack the calls that were open at their end, which are therefore measured where they end.
    if (trace.is_profile_only()) return;
    if (ends == Ends::kEverywhere || filter_.looks_at_calls() || (has_fibers && filter_.chooses_tracks()))
        ends_.emplace(trace, from_, to_);
}

void Selection::check_time_range() const {
    if (from_ >= to_) throw UsageError("the time range is empty: --from must be earlier than --to");
    if (from_ > trace_.end) {
        throw Error("--from {} is after the end of the trace, which lasts {}: choose an earlier time",
                    format_duration(from_), format_duration(trace_.end));
    }
}

void Selection::check_against_sums() const {
    if (!trace_.is_profile_only()) return;
    if (filter_.from || filter_.to || filter_.min_duration > 0)
        throw Error(
            "{} has only sums, so --from, --to and --min-duration cannot choose among its calls; record "
            "without --profile-only",
            trace_.path.string());
    auto check = [](const std::vector<std::string>& patterns, int id, uint64_t merged,
                    std::string_view what) {
        if (merged > 0 && std::ranges::count(patterns, std::to_string(id)) > 0)
            throw Error("the sums of {} {} are joined with those of {} more like it; choose them by name",
                        what, id, format_count(merged));
    };
    for (const trace::TrackInfo& track : trace_.tracks)
        check(filter_.threads, track.tid, track.merged, "thread");
    for (const trace::Process& process : trace_.processes)
        check(filter_.processes, process.pid, process.merged, "process");
}

void Selection::choose_names() {
    auto match = [&](std::string_view option, const std::vector<std::string>& globs, bool must_match) {
        std::vector<uint8_t> matches = match_names(trace_, globs);
        for (const std::string& glob : globs) {
            if (any_set(match_names(trace_, {&glob, 1}))) continue;
            const std::string message = explain_no_match(trace_, option, glob);
            if (must_match && !any_set(matches)) throw Error("{}", message);
            warnings_.push_back(message);
        }
        return matches;
    };
    roots_ = match("--under", filter_.under, true);
    std::vector<uint8_t> only = match("--only", filter_.only, true);
    for (NameId name : filter_.only_ids) only[name] = 1;
    const bool keeps_all = filter_.only.empty() && filter_.only_ids.empty();
    skipped_ = match("--skip", filter_.skip, false);

    std::set<std::string_view> kinds;
    bool has_chosen_kind = false;
    for (const trace::Name& name : trace_.names) {
        const bool of_chosen_kind = !filter_.kinds || filter_.kinds->test(static_cast<size_t>(name.kind));
        names_.push_back(of_chosen_kind && (keeps_all || only[name.id]) && !skipped_[name.id]);
        has_annotations_ |= name.role == trace::Role::kAnnotation;
        if (name.id == trace::kLostName) continue;
        kinds.insert(trace::kind_name(name.kind));
        has_chosen_kind |= of_chosen_kind;
    }
    if (kinds.empty()) return;
    if (!has_chosen_kind)
        throw Error("--kinds matches nothing: this trace has only {}", fmt::join(kinds, ", "));
    if (!any_set(std::span(names_).subspan(trace::kLostName + 1)))
        throw Error("no name is left after --only, --skip and --kinds: loosen one of them");
}

void Selection::choose_tracks() {
    for (const trace::ProcessInfo& process : trace_.processes)
        processes_.push_back(
            matches_id_or_name(filter_.processes, process.pid, process.program()) ||
            (process.rank && std::ranges::count(filter_.processes, rank_pattern(*process.rank)) > 0));
    if (!filter_.processes.empty() && !any_set(processes_)) {
        if (filter_.processes.back().starts_with("rank "))
            throw Error("this trace has no {}; `luge info` lists its ranks", filter_.processes.back());
        throw Error("--process {} matches no process id or program in this trace; `luge info` lists them",
                    fmt::join(filter_.processes, ", "));
    }
    if (!filter_.process_ids.empty()) {
        const std::vector<bool> matched = std::exchange(processes_, std::vector<bool>(processes_.size()));
        for (const trace::ProcessId id : filter_.process_ids) processes_[id] = matched[id];
    }
    auto is_wanted = [&](const trace::Track& track) {
        using Type = trace::Track::Type;
        if (track.type != Type::kOffCpu && track.type != Type::kCounters) return !track.is_background();
        const trace::Kind kind = track.type == Type::kOffCpu ? trace::Kind::kSched : trace::Kind::kCounter;
        return filter_.kinds ? filter_.kinds->test(static_cast<size_t>(kind)) : filter_.with_background;
    };
    for (const trace::TrackInfo& track : trace_.tracks) {
        const trace::TrackInfo& named = trace_.tracks[track.thread.value_or(track.id)];
        owners_.push_back(processes_[track.process] &&
                          matches_id_or_name(filter_.threads, track.tid, named.name));
        // Beside a thread's calls, its samples would only crowd a timeline.
        const bool shows_samples =
            track.type == trace::Track::Type::kSamples && !trace::has_perf_events(track) &&
            filter_.with_background &&
            (filter_.kinds ? filter_.kinds->test(static_cast<size_t>(trace::Kind::kSample)) : !track.thread);
        tracks_.push_back(owners_.back() && (is_wanted(track) || shows_samples));
    }
    if (!filter_.threads.empty() && !any_set(owners_)) {
        throw Error("--thread {} matches no thread id or name in {}; `luge info` lists them",
                    fmt::join(filter_.threads, ", "),
                    filter_.processes.empty() ? "this trace" : "that process");
    }
}

bool Selection::touches(const Block& block) const {
    return tracks_[block.header.track] && block.header.to >= from_ && block.header.from < to_;
}

std::span<Span> Selection::read(trace::BlockReader& reader, const Block& block) const {
    const std::span<Span> spans = reader.spans(block);
    if (ends_) ends_->complete(block, spans, reader.moves(), reader.notes());
    choose(block, spans);
    return spans;
}

void Selection::choose(const Block& block, std::span<Span> spans) const {
    if (filter_.looks_at_calls() || filter_.chooses_names()) select(spans);
    if (matched_) keep_matched(block, spans);
    if (has_annotations_) select_annotations(spans);
}

bool Selection::is_long_enough(const Span& span) const {
    return filter_.min_duration == 0 ||
           (span.duration() >= filter_.min_duration && span.outcome != trace::Outcome::kDropped) ||
           (filter_.keeps_instants && trace_.names[span.name].role != trace::Role::kCall);
}

void Selection::select(std::span<Span> spans) const {
    // The spans before this index lie in a call that `under` names.
    size_t under_end = filter_.under.empty() ? spans.size() : 0;
    for (size_t index = 0; index < spans.size(); index++) {
        Span& span = spans[index];
        if (roots_[span.name]) under_end = std::max(under_end, index + 1 + span.descendants);
        const bool in_range = span.from < to_ && (span.to > from_ || span.from >= from_);
        span.selected = names_[span.name] && index < under_end && in_range && is_long_enough(span);
        span.begins_call &= span.from >= from_;
        span.from = std::clamp(span.from, from_, to_);
        span.to = std::clamp(span.to, from_, to_);
    }
}

void Selection::keep_matched(const Block& block, std::span<Span> spans) const {
    size_t next = 0;
    for (uint32_t index : matched_in(block, spans)) {
        for (; next < index; next++) spans[next].selected = false;
        next = index + 1 + spans[index].descendants;
    }
    for (; next < spans.size(); next++) spans[next].selected = false;
}

void Selection::select_annotations(std::span<Span> spans) const {
    std::vector<const Span*> phases{nullptr};  // by depth, the innermost one further out
    for (Span& span : spans) {
        const trace::Name& name = trace_.names[span.name];
        phases.resize(span.depth + 1);
        const Span* phase = phases.back();
        phases.push_back(name.is_phase() ? &span : phase);
        if (name.role != trace::Role::kAnnotation) continue;
        const bool is_asked_for = span.selected && (phase == nullptr || !filter_.only.empty());
        const bool follows_phase = phase != nullptr && phase->selected && !skipped_[span.name] &&
                                   span.start >= from_ && span.start < to_;
        span.selected = filter_.with_annotations && (is_asked_for || follows_phase);
    }
}

void Selection::for_each_block(const Visit& visit) const {
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(trace_);
    Progress progress("Reading the trace", blocks_.size());
    parallel_for(blocks_.size(), [&](size_t index, unsigned worker) {
        visit(readers[worker], read(readers[worker], *blocks_[index]), worker);
        progress.add(1);
    });
}

std::vector<uint64_t> Selection::counted_calls() const {
    std::vector<uint64_t> calls(trace_.names.size());
    trace::BlockReader reader(trace_);
    for (const Block& block : trace_.count_blocks) {
        if (!touches(block)) continue;
        for (const trace::Count& count : reader.counts(block)) {
            if (names_[count.name]) calls[count.name] += count.calls;
        }
    }
    return calls;
}

std::span<Span> keep_selected(std::span<Span> spans) {
    if (std::ranges::all_of(spans, &Span::selected)) return spans;
    std::vector<uint32_t> open_depths;  // of the selected spans that are open, as they were
    size_t kept = 0;
    for (const Span& span : spans) {
        while (!open_depths.empty() && open_depths.back() >= span.depth) open_depths.pop_back();
        if (!span.selected) continue;
        open_depths.push_back(span.depth);
        spans[kept] = span;
        spans[kept++].depth = open_depths.size() - 1;
    }
    return spans.first(kept);
}

}  // namespace luge::analysis
