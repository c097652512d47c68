#include "analysis/timeline/viewport.h"

#include <algorithm>

#include "support/parallel.h"

namespace luge::analysis::timeline {
namespace {

struct Source {
    const Node* node;
    bool is_ready;  // as it was when the node was chosen
    bool is_decoded;
};

void choose_sources(const Node& node, const Scale& scale, bool has_counter, std::vector<Source>& sources) {
    const bool is_before = node.to < scale.from;
    if (node.from > scale.to || (is_before && !has_counter)) return;
    const bool is_ready = node.is_ready;
    if (is_ready && (is_before || node.shift <= scale.shift)) return sources.push_back({&node, true, false});
    if (node.children.empty() && !is_before) return sources.push_back({&node, is_ready, true});
    for (const Node* child : node.children) choose_sources(*child, scale, has_counter, sources);
}

// Leaves without a sketch come first, and then those whose sketches are coarsest.
void keep_to_budget(std::vector<Source>& sources, uint64_t most_events, Picture& picture) {
    std::vector<Source*> decoded;
    for (Source& source : sources)
        if (source.is_decoded) decoded.push_back(&source);
    std::ranges::sort(decoded, {}, [](const Source* source) {
        return std::pair(source->is_ready ? ~source->node->shift : 0, source->node->from);
    });
    uint64_t events = 0;
    for (Source* source : decoded) {
        source->is_decoded = events < most_events;
        events += source->node->cost;
        if (source->is_decoded) continue;
        picture.is_exact = false;
        if (source->is_ready) continue;
        if (picture.pending.empty() || picture.pending.back().second < source->node->from)
            picture.pending.emplace_back(source->node->from, source->node->to);
        picture.pending.back().second = std::max(picture.pending.back().second, source->node->to);
    }
    std::erase_if(sources, [](const Source& source) { return !source.is_ready && !source.is_decoded; });
}

}  // namespace

Picture draw_viewport(const Index& index, const Scale& scale, uint64_t most_events) {
    const trace::Trace& trace = index.trace();
    std::map<TrackId, bool> has_counter;
    for (const auto& [lane, depths] : *scale.rows)
        for (TrackId track : index.tracks_of(lane)) has_counter[track] |= lane.type == LaneId::Type::kCounter;
    std::vector<Source> sources;
    for (const auto& [track, counter] : has_counter)
        choose_sources(*index.root(track), scale, counter, sources);
    Picture picture{Sketch(scale)};
    keep_to_budget(sources, most_events, picture);

    std::vector<Sketch> parts(sources.size(), Sketch(scale));
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(trace);
    std::vector<std::string> storage(readers.size());
    parallel_for(sources.size(), [&](size_t at, unsigned worker) {
        const Node& node = *sources[at].node;
        if (!sources[at].is_decoded)
            return parts[at].add_encoded(node.column(Node::kSketch, storage[worker]), trace);
        for (const trace::Block* block : node.blocks) {
            if (block->header.from > scale.to ||
                (block->header.to < scale.from && !has_counter.at(node.track)))
                continue;
            const std::span<trace::Span> spans = index.read(readers[worker], *block, Index::Ends::kNotNeeded);
            parts[at].add_block(trace, readers[worker], spans);
        }
    });
    picture.sketch.add_all(parts);
    return picture;
}

std::vector<double> calls_over_time(const trace::Trace& trace, Nanos step) {
    std::vector<double> calls(std::max<Nanos>(trace.end, 0) / step + 1);
    for (const trace::Block& block : trace.event_blocks) {
        if (trace.tracks[block.header.track].is_background()) continue;
        const Nanos from = std::max<Nanos>(block.header.from, 0);
        const Nanos to = std::max<Nanos>(block.header.to, 0) + 1;
        const double rate = block.header.calls / static_cast<double>(to - from);
        for (Nanos column = from / step; column * step < to && column < std::ssize(calls); column++)
            calls[column] +=
                rate * static_cast<double>(std::min(to, (column + 1) * step) - std::max(from, column * step));
    }
    return calls;
}

}  // namespace luge::analysis::timeline
