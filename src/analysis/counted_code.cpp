#include "analysis/counted_code.h"

#include <algorithm>

namespace luge::analysis {
namespace {

using trace::NameId;

constexpr uint64_t kMostEvents = 64 << 20;
constexpr uint64_t kEventsAfterFirstFind = 2 << 20;
constexpr size_t kLongestPath = 16;
constexpr size_t kMostPaths = 256;

bool is_subsequence(const std::vector<NameId>& part, const std::vector<NameId>& whole) {
    size_t matched = 0;
    for (NameId name : whole) matched += matched < part.size() && part[matched] == name ? 1 : 0;
    return matched == part.size();
}

}  // namespace

CountedCode::CountedCode(const trace::Trace& trace)
    : trace_(trace), reader_(trace), is_counted_(trace.names.size()) {
    for (const trace::Block& block : trace.count_blocks) {
        for (const trace::Count& count : reader_.counts(block)) {
            if (!is_counted_[count.name]) first_counts_[count.name] = &block;
            is_counted_[count.name] = true;
        }
    }
}

// Returns how many calls of the function there were.
uint64_t CountedCode::add_paths(std::span<const trace::Span> spans, NameId counted, Paths& paths) const {
    uint64_t calls = 0;
    Path open;
    for (const trace::Span& span : spans) {
        open.resize(span.depth);
        if (span.name == counted && span.begins_call) {
            calls++;
            size_t first = open.size();
            while (first > 0 && open.size() - first < kLongestPath && is_counted_[open[first - 1]]) first--;
            Path path(open.begin() + static_cast<ptrdiff_t>(first), open.end());
            auto& known = paths[first > 0 ? std::optional(open[first - 1]) : std::nullopt];
            if (known.size() < kMostPaths || known.contains(path)) known[std::move(path)]++;
        }
        open.push_back(span.name);
    }
    return calls;
}

// A function's timed calls lie just before its first count.
CountedCode::Paths CountedCode::find_paths(NameId counted) {
    Paths paths;
    const auto first_count = first_counts_.find(counted);
    if (first_count == first_counts_.end()) return paths;
    uint64_t limit = kMostEvents;
    for (size_t index = trace_.event_blocks.size(); index-- > 0 && events_read_ < limit;) {
        const trace::Block& block = trace_.event_blocks[index];
        if (trace_.tracks[block.header.track].is_background()) continue;
        if (block.file != first_count->second->file || block.header.from > first_count->second->header.to)
            continue;
        events_read_ += block.header.items;
        if (add_paths(reader_.spans(block), counted, paths) > 0)
            limit = std::min(limit, events_read_ + kEventsAfterFirstFind);
    }
    return paths;
}

CountedCode::Way CountedCode::way(std::optional<NameId> open, NameId counted) {
    if (!paths_.contains(counted)) paths_[counted] = find_paths(counted);
    const std::map<Path, uint64_t>& paths = paths_[counted][open];
    Way way;
    uint64_t most_calls = 0;
    for (const auto& [path, calls] : paths) {
        // A caller that was demoted first is missing from the later paths.
        auto contains_path = [&, &path = path](const auto& other) {
            return other.first != path && is_subsequence(path, other.first);
        };
        if (std::ranges::any_of(paths, contains_path)) continue;
        way.is_one_of_several = most_calls > 0;
        if (calls > most_calls) way.callers = path;
        most_calls = std::max(most_calls, calls);
    }
    return way;
}

}  // namespace luge::analysis
