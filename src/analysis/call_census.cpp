#include "analysis/call_census.h"

#include <algorithm>
#include <atomic>
#include <set>

#include "analysis/distribution.h"
#include "support/parallel.h"
#include "trace/depth_limit.h"

namespace luge::analysis {

using trace::Span;

bool has_selected_span(const Selection& selection) {
    trace::BlockReader reader(selection.trace());
    return std::ranges::any_of(selection.blocks(), [&](const trace::Block* block) {
        return std::ranges::any_of(selection.read(reader, *block), &Span::selected);
    });
}

void refuse_early_if_too_deep(const Selection& selection) {
    constexpr size_t kMostSuspects = 8;
    // The headers tell about how deep each block ends.
    const trace::Trace& trace = selection.trace();
    std::vector<int64_t> depths(trace.tracks.size());
    std::set<const trace::Block*> suspects;
    for (const trace::Block& block : trace.event_blocks) {
        int64_t& depth = depths[block.header.track];
        if (depth + block.header.calls > trace::kMostDepth) suspects.insert(&block);
        depth = std::max<int64_t>(depth + 2 * int64_t{block.header.calls} - block.header.items, 0);
    }
    // That estimate is wrong where earlier blocks are gone. But a block lists its open calls, so a deep one
    // is large.
    const auto largest = std::ranges::max_element(
        selection.blocks(), {}, [](const trace::Block* block) { return block->header.size; });
    trace::BlockReader reader(trace);
    size_t left = kMostSuspects;
    for (const trace::Block* block : selection.blocks()) {
        const bool is_suspect = left > 0 && suspects.contains(block);
        left -= is_suspect;
        if (is_suspect || block == *largest) reader.spans(*block);
    }
}

uint64_t count_calls(const Selection& selection) {
    std::atomic<uint64_t> calls = 0;
    if (selection.filter().looks_at_calls() || selection.filter().chooses_names()) {
        selection.for_each_block([&](const trace::BlockReader&, std::span<Span> spans, unsigned) {
            calls += std::ranges::count_if(
                spans, [](const Span& span) { return span.selected && span.begins_call; });
        });
    } else {
        for (const trace::Block* block : selection.blocks()) calls += block->header.calls;
    }
    return calls;
}

uint64_t count_instants(const Selection& selection) {
    const std::vector<trace::Name>& names = selection.trace().names;
    auto is_instant = [](const trace::Name& name) { return name.role != trace::Role::kCall; };
    if (std::ranges::none_of(names, is_instant)) return 0;
    std::atomic<uint64_t> instants = 0;
    selection.for_each_block([&](const trace::BlockReader&, std::span<Span> spans, unsigned) {
        instants += std::ranges::count_if(
            spans, [&](const Span& span) { return span.selected && is_instant(names[span.name]); });
    });
    return instants;
}

Nanos duration_for_at_most(const Selection& selection, uint64_t limit) {
    std::vector<std::vector<uint64_t>> histograms(usable_cores(), std::vector<uint64_t>(kBuckets));
    selection.for_each_block([&](const trace::BlockReader&, std::span<Span> spans, unsigned worker) {
        for (const Span& span : spans)
            histograms[worker][bucket_of(span.duration())] += span.selected && span.begins_call;
    });
    uint64_t calls = 0;
    for (uint32_t bucket = kBuckets; bucket-- > 0;) {
        for (const std::vector<uint64_t>& histogram : histograms) calls += histogram[bucket];
        if (calls > limit) return static_cast<Nanos>(bucket_start(bucket + 1));
    }
    return 0;
}

}  // namespace luge::analysis
