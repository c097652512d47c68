// The index has a block of sums for each top, with the top's key as its track. One more has the durations,
// and the last one, which alone has an item, the waits.
#include "analysis/profile/measurements.h"

#include <fmt/format.h>

#include <cstring>
#include <numeric>

#include "analysis/profile/stored_sums.h"
#include "trace/varint.h"

namespace luge::analysis {
namespace {

// Fewer calls are read in a third of a second.
constexpr uint64_t kLeastCallsForIndex = 40'000'000;

// The index has the sums of all calls together, from which only names can be left out afterwards.
bool can_use_index(const Selection& selection) {
    const Filter& filter = selection.filter();
    uint64_t calls = 0;
    for (const trace::Block* block : selection.blocks()) calls += block->header.calls;
    return calls >= kLeastCallsForIndex && !filter.looks_at_calls() && !filter.chooses_tracks() &&
           !filter.kinds && !filter.with_background && !filter.with_annotations;
}

// Samples are joined with calls by their names, which debug files may change. And a command that has the
// index reads no events, so only the files' times can tell it that they have been damaged since.
std::string edition_of(const trace::Trace& trace) {
    std::string edition = LUGE_VERSION;
    for (const trace::Name& name : trace.names) edition += name.text;
    std::error_code ignored;
    for (const trace::TraceFile& file : trace.files)
        edition += fmt::format(
            " {}", std::filesystem::last_write_time(file.path, ignored).time_since_epoch().count());
    return edition;
}

}  // namespace

Measurements::Measurements(const Selection& selection, bool needs_samples) : selection_(selection) {
    if (needs_samples || !can_use_index(selection)) return;
    index_.emplace(selection.trace(), "profile", edition_of(selection.trace()));
    own_ids_.resize(selection.trace().names.size());
    std::iota(own_ids_.begin(), own_ids_.end(), 0);
}

TimedPaths Measurements::read_paths(Samples& samples) {
    std::optional<TimedPaths> paths = load_index(samples);
    if (!paths) {
        has_read_events_ = true;
        samples.load(selection_, Samples::Events::kKept);
        const PathReader path_reader(selection_, samples);
        paths = path_reader.read();
        trace::BlockReader reader(selection_.trace());
        for (const trace::Block* block : selection_.sum_blocks())
            add_sums(reader.sums(*block), path_reader.traits_of(block->header.track).key(), samples, *paths,
                     summed_votes_);
        if (index_ && !selection_.filter().chooses_names()) keep_for_index(*paths, samples);
    }
    if (!has_read_events_ || !selection_.sum_blocks().empty()) keep_selected_durations(*paths);
    return std::move(*paths);
}

VotesBySite Measurements::count_votes(const WantedWaits& wanted) {
    VotesBySite votes = std::move(summed_votes_);
    std::erase_if(votes, [&](const auto& entry) {
        return !wanted.contains({entry.first.iteration, entry.first.wait});
    });
    if (!has_read_events_) return votes;
    for (const auto& [track, of_track] : count_wait_votes(selection_, wanted))
        for (const auto& [site, more] : of_track) votes[site].add(more);
    if (index_ && !blocks_for_index_.empty()) {
        trace::append_sums_block(blocks_for_index_.emplace_back(), {.items = 1},
                                 {.waits = stored_waits(votes)}, own_ids_);
        index_->save(std::vector<std::string_view>(blocks_for_index_.begin(), blocks_for_index_.end()));
    }
    return votes;
}

std::optional<TimedPaths> Measurements::load_index(Samples& samples) {
    const std::optional<std::vector<std::string>> blocks = index_ ? index_->load() : std::nullopt;
    if (!blocks) return std::nullopt;
    TimedPaths paths{.durations = std::vector<TimedPaths::Durations>(own_ids_.size())};
    try {
        trace::BlockHeader header;
        for (std::string_view block : *blocks) {
            std::memcpy(&header, block.data(), sizeof header);
            add_sums(trace::read_sums(block.substr(sizeof header), own_ids_), header.track, samples, paths,
                     summed_votes_);
        }
        if (header.items != 1) throw trace::DamagedBlock("the index is cut short");
        return paths;
    } catch (const trace::DamagedBlock&) {
        summed_votes_.clear();
        return std::nullopt;
    }
}

void Measurements::keep_for_index(const TimedPaths& paths, const Samples& samples) {
    const std::vector<SampleGroup> groups = paths.group_samples();
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        if (paths.is_top(id))
            trace::append_sums_block(blocks_for_index_.emplace_back(), {.track = paths.tree[id].name},
                                     sums_under(id, paths, groups, samples), own_ids_);
    }
    trace::append_sums_block(blocks_for_index_.emplace_back(), {}, {.durations = stored_durations(paths)},
                             own_ids_);
}

// Sums have the durations of all of a name's calls together, whatever their paths.
void Measurements::keep_selected_durations(TimedPaths& paths) const {
    for (NameId name = 0; name < paths.durations.size(); name++)
        if (!selection_.has_name(name)) paths.durations[name] = {};
    if (selection_.filter().under.empty()) return;
    std::vector<bool> is_under(paths.tree.size());
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        if (paths.is_top(id)) continue;
        is_under[id] = is_under[paths.tree[id].parent] || selection_.is_root(paths.name(id));
        if (!is_under[id] && paths.tree[id].calls > 0) paths.durations[paths.name(id)] = {.are_known = false};
    }
}

}  // namespace luge::analysis
