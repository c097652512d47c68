#include "analysis/timeline/call_search.h"

#include <algorithm>

#include "support/parallel.h"
#include "support/progress.h"

namespace luge::analysis::timeline {
namespace {

class Finder {
public:
    Finder(const Index& index, const Search& search) : index_(index), search_(search) {}

    void look_in(const Node& leaf, trace::BlockReader& reader) {
        std::string storage;
        if (is_out_of_reach(leaf) ||
            (leaf.is_ready && !NameRanges::may_have(leaf.column(Node::kNames, storage), search_.marked_names,
                                                    search_.least_duration, search_.most_duration)))
            return;
        for (const trace::Block* block : leaf.blocks) {
            const std::span<trace::Span> spans =
                index_.read(reader, *block, has_bounds() ? Index::Ends::kNeeded : Index::Ends::kNotNeeded);
            std::lock_guard lock(mutex_);
            for (const trace::Span& span : spans) consider(*block, span);
        }
    }

    std::optional<CallKey> result() const { return found_; }

private:
    bool has_bounds() const { return search_.least_duration > 0 || search_.most_duration < INT64_MAX; }
    bool comes_first(const auto& a, const auto& b) const { return search_.is_backward ? b < a : a < b; }

    bool is_out_of_reach(const Node& leaf) {
        std::lock_guard lock(mutex_);
        return found_ && comes_first(best_.start, search_.is_backward ? leaf.to : leaf.from);
    }

    void consider(const trace::Block& block, const trace::Span& span) {
        if (search_.marked_names[span.name] == 0 || !span.begins_call || span.start < search_.from ||
            span.start >= search_.to)
            return;
        if (has_bounds() && (!span.has_duration() || span.duration() < search_.least_duration ||
                             span.duration() > search_.most_duration))
            return;
        const Position position{span.start, block.header.track, span.depth};
        if (!comes_first(search_.beyond, position) || (found_ && !comes_first(position, best_))) return;
        if (const std::optional<RowId> row = row_of(index_.trace(), block, span)) {
            best_ = position;
            found_ = {*row, span.start, span.name};
        }
    }

    const Index& index_;
    const Search& search_;
    std::mutex mutex_;
    Position best_;
    std::optional<CallKey> found_;
};

}  // namespace

std::optional<CallKey> find_call(const Index& index, const Search& search) {
    std::vector<const Node*> leaves;
    for (const Node* leaf : index.leaves()) {
        if (search.tracks[leaf->track] && leaf->to >= search.from && leaf->from < search.to &&
            (search.is_backward ? leaf->from <= search.beyond.start : leaf->to >= search.beyond.start))
            leaves.push_back(leaf);
    }
    if (search.is_backward) std::ranges::stable_sort(leaves, std::greater(), &Node::to);
    Finder finder(index, search);
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(index.trace());
    Progress progress("Searching", leaves.size());
    parallel_for(leaves.size(), [&](size_t at, unsigned worker) {
        finder.look_in(*leaves[at], readers[worker]);
        progress.add(1);
    });
    return finder.result();
}

}  // namespace luge::analysis::timeline
