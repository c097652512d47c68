// The filter that every reading command shares, and the walk over the spans that pass it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/value_condition.h"
#include "trace/block_reader.h"
#include "trace/call_ends.h"
#include "trace/trace.h"
#include "trace/wording.h"

namespace luge::analysis {

using trace::NameId;
using trace::Nanos;

struct Filter {
    std::vector<std::string> only;  // globs of names, as are `skip` and `under`
    std::vector<std::string> skip;
    std::vector<std::string> under;  // these calls and all that they call
    std::optional<trace::KindSet> kinds;
    std::vector<std::string> threads;    // ids, or globs of names
    std::vector<std::string> processes;  // ids, or globs of programs
    std::optional<Nanos> from;
    std::optional<Nanos> to;  // exclusive
    Nanos min_duration = 0;
    bool keeps_instants = false;    // whatever the least duration
    bool with_annotations = false;  // each goes with its phase
    // Time off the CPU and the counters of processes, which otherwise need their kinds named.
    bool with_background = false;
    std::vector<NameId> only_ids;               // names that count as matched by `only`
    std::vector<ValueCondition> where;          // the calls with such values, and all that they call
    std::vector<trace::ProcessId> process_ids;  // if there are any, no other process passes

    // Whether the filter looks at when, where or how long a call ran. A counted call has none of these.
    bool looks_at_calls() const { return from || to || min_duration > 0 || chooses_callers(); }
    bool chooses_callers() const { return !under.empty() || !where.empty(); }
    bool chooses_names() const { return !only.empty() || !only_ids.empty() || !skip.empty() || kinds; }
    bool chooses_tracks() const { return !threads.empty() || !processes.empty() || !process_ids.empty(); }
    bool is_empty() const { return !looks_at_calls() && !chooses_names() && !chooses_tracks(); }
};

class Selection {
public:
    // Whether every span must know how its call ends, or only the span in which it does.
    enum class Ends : uint8_t { kWhereNeeded, kEverywhere };
    using Visit = std::function<void(const trace::BlockReader&, std::span<trace::Span>, unsigned worker)>;

    // Throws an Error that names the cause and the remedy if a part of the filter can match nothing.
    Selection(const trace::Trace& trace, Filter filter, Ends ends = Ends::kWhereNeeded);

    const trace::Trace& trace() const { return trace_; }
    const Filter& filter() const { return filter_; }
    // Warnings about patterns that match nothing, when others do.
    const std::vector<std::string>& warnings() const { return warnings_; }
    bool knows_ends_everywhere() const { return ends_.has_value(); }
    bool has_process(trace::ProcessId process) const { return processes_[process]; }
    bool has_track(trace::TrackId track) const { return tracks_[track]; }
    // Whether a track passes the filters on threads and processes, whatever its type.
    bool has_owner_of(trace::TrackId track) const { return owners_[track]; }
    bool has_name(NameId name) const { return names_[name] != 0; }
    bool is_long_enough(const trace::Span& span) const;
    bool is_root(NameId name) const { return roots_[name] != 0; }
    // The indexes of the outermost spans that Filter::where chooses.
    std::vector<uint32_t> matched_in(const trace::Block& block, std::span<const trace::Span> spans) const {
        return matched_ ? matched_->outermost_in(block, spans) : std::vector<uint32_t>();
    }

    // The event blocks that may hold a selected span, by their first time.
    const std::vector<const trace::Block*>& blocks() const { return blocks_; }
    const std::vector<const trace::Block*>& sum_blocks() const { return sum_blocks_; }
    // All the spans of a block, cut to the time range, with `selected` set. A call that began before the
    // range has no span that begins it.
    std::span<trace::Span> read(trace::BlockReader& reader, const trace::Block& block) const;
    // The last step of read(), for spans that need not know their ends unless the filter has a least
    // duration.
    void choose(const trace::Block& block, std::span<trace::Span> spans) const;
    // Reads the blocks on all cores. `worker` is as in parallel_for. The reader knows which block it is.
    void for_each_block(const Visit& visit) const;
    // By name, the counted calls of the selected names and tracks in the intervals that touch the time range.
    std::vector<uint64_t> counted_calls() const;

private:
    void choose_names();
    void choose_tracks();
    void check_time_range() const;
    void check_against_sums() const;
    bool touches(const trace::Block& block) const;
    void select(std::span<trace::Span> spans) const;
    void keep_matched(const trace::Block& block, std::span<trace::Span> spans) const;
    void select_annotations(std::span<trace::Span> spans) const;

    const trace::Trace& trace_;
    Filter filter_;
    Nanos from_;
    Nanos to_;
    std::vector<uint8_t> names_;
    std::vector<uint8_t> roots_;  // of Filter::under
    std::vector<uint8_t> skipped_;
    bool has_annotations_ = false;
    std::vector<bool> processes_;
    std::vector<bool> owners_;
    std::vector<bool> tracks_;
    std::vector<const trace::Block*> blocks_;
    std::vector<const trace::Block*> sum_blocks_;
    std::optional<trace::CallEnds> ends_;
    std::optional<MatchedCalls> matched_;
    std::vector<std::string> warnings_;
};

// Moves the selected spans to the front, each now under its nearest selected caller, and returns them.
// `descendants` is left as it was.
std::span<trace::Span> keep_selected(std::span<trace::Span> spans);

}  // namespace luge::analysis
