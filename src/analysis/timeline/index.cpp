#include "analysis/timeline/index.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/error.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "trace/block.h"
#include "trace/varint.h"

namespace luge::analysis::timeline {
namespace {

using trace::Block;

constexpr size_t kChildren = 4;
constexpr unsigned kCellBits = 7;  // a node has up to 2^7 cells, and over half as many
constexpr uint64_t kCostOfABlock = 256;
// A sketch is made coarser until it takes no more than this part of the blocks that it stands for, or is
// tiny.
constexpr uint64_t kLeastSaving = 3;
constexpr size_t kTinyBytes = 2048;

unsigned shift_for(const Node& node) {
    return std::bit_width(static_cast<uint64_t>(node.to - node.from) >> kCellBits);
}

// Stores a node in the form of a trace's block, for its compression and checksum. In the header, `items`
// holds the node's shift and `calls` its number of link points, which Index::adopt() reads back.
void pack(Node& node, Sketch sketch, std::string_view names = {}, std::string_view link_points = {}) {
    for (;;) {
        const std::string encoded = sketch.encode();
        node.block.clear();
        trace::append_block(node.block, {.items = node.shift, .calls = node.link_points},
                            {{encoded}, {names}, {link_points}});
        if (node.block.size() <= std::max(kTinyBytes, node.stored_bytes / kLeastSaving) ||
            node.shift >= shift_for(node) + kCellBits)
            break;
        Sketch coarser({++node.shift});
        coarser.add_all({&sketch, 1});
        sketch = std::move(coarser);
    }
    node.block.shrink_to_fit();
}

bool has_calls(const Selection& selection) {
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(selection.trace());
    std::atomic<bool> is_found = false;
    parallel_for(selection.blocks().size(), [&](size_t index, unsigned worker) {
        if (!is_found && std::ranges::any_of(selection.read(readers[worker], *selection.blocks()[index]),
                                             &trace::Span::selected))
            is_found = true;
    });
    return is_found;
}

// Leaves out the spans that are not selected, and their notes.
std::span<trace::Span> keep_selected_with_notes(std::span<trace::Span> spans,
                                                std::vector<trace::Note>& notes) {
    std::erase_if(notes, [&](const trace::Note& note) { return !note.span || !spans[*note.span].selected; });
    std::vector<uint32_t> places(notes.empty() ? 0 : spans.size());
    for (size_t index = 1; index < places.size(); index++)
        places[index] = places[index - 1] + spans[index - 1].selected;
    for (trace::Note& note : notes) note.span = places[note.span.value_or(0)];
    return keep_selected(spans);
}

}  // namespace

std::string_view Node::column(Column which, std::string& storage) const {
    return trace::unpack_column(std::string_view(block).substr(sizeof(trace::BlockHeader)), which, storage);
}

Index::Index(const trace::Trace& trace, Filter filter, uint64_t leaf_cost) : trace_(trace) {
    filter.with_annotations = true;
    if (filter.chooses_callers() && !has_calls(selection_.emplace(trace, std::move(filter))))
        throw Error(
            "no timed call passes the filter: choose other names, or other values (`luge stats --by` lists "
            "them)");
    std::vector<std::vector<const Block*>> by_track(trace.tracks.size());
    for (const Block& block : trace.event_blocks) by_track[block.header.track].push_back(&block);
    for (TrackId track = 0; track < by_track.size(); track++)
        roots_.push_back(add_tree(track, by_track[track], leaf_cost));
    std::ranges::stable_sort(leaves_, {}, &Node::from);
}

Node* Index::add_tree(TrackId track, std::span<const Block* const> blocks, uint64_t leaf_cost) {
    auto add_node = [&](Nanos from) {
        Node& node = nodes_.emplace_back();
        node.track = track;
        node.from = node.to = from;
        return &node;
    };
    std::vector<Node*> level;
    for (const Block* block : blocks) {
        if (level.empty() || level.back()->cost >= leaf_cost) level.push_back(add_node(block->header.from));
        Node& leaf = *level.back();
        leaf.blocks.push_back(block);
        leaf.to = std::max(leaf.to, block->header.to);
        leaf.stored_bytes += sizeof block->header + block->header.size;
        leaf.cost += kCostOfABlock + block->header.items;
    }
    leaves_.insert(leaves_.end(), level.begin(), level.end());
    while (level.size() > 1) {
        std::vector<Node*> parents;
        for (Node* child : level) {
            if (parents.empty() || parents.back()->children.size() == kChildren)
                parents.push_back(add_node(child->from));
            child->parent = parents.back();
            child->parent->children.push_back(child);
            child->parent->to = std::max(child->parent->to, child->to);
            child->parent->stored_bytes += child->stored_bytes;
        }
        level = std::move(parents);
    }
    return level.empty() ? nullptr : level[0];
}

void Index::build() {
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(trace_);
    std::vector<NameRanges> names(readers.size(), NameRanges(trace_.names.size()));
    Progress progress("Indexing the trace", leaves_.size());
    parallel_for(leaves_.size(), [&](size_t index, unsigned worker) {
        build_leaf(*leaves_[index], readers[worker], names[worker]);
        build_parents(*leaves_[index]);
        progress.add(1);
    });
}

void Index::build_leaf(Node& leaf, trace::BlockReader& reader, NameRanges& names) {
    leaf.shift = shift_for(leaf);
    Sketch sketch({leaf.shift});
    std::vector<LinkPoint> points;
    for (const Block* block : leaf.blocks) {
        std::span<trace::Span> spans = read(reader, *block, Ends::kNotNeeded);
        sketch.add_block(trace_, reader, spans);
        names.add(spans);
        if (std::ranges::none_of(reader.notes(), [&](const trace::Note& note) {
                return note.span && is_linked(trace_.names[spans[*note.span].name]);
            }))
            continue;
        // The ends are found by way of the callers, which a filter has taken away.
        if (is_filtered())
            spans = read(reader, *block, Ends::kNeeded);
        else
            ends().complete(*block, spans, reader.moves(), reader.notes());
        add_link_points(trace_, reader, spans, points);
    }
    leaf.link_points = points.size();
    if (points.size() > kMostStoredLinkPoints) points.clear();
    note_lanes(sketch, leaf);
    pack(leaf, std::move(sketch), names.take_encoded(), encode_link_points(points));
    leaf.is_ready = true;
    ready_nodes_++;
}

void Index::build_parents(const Node& child) {
    std::string storage;
    for (Node* node = child.parent; node != nullptr && ++node->ready_children == node->children.size();
         node = node->parent) {
        node->shift = shift_for(*node);
        for (const Node* each : node->children) node->shift = std::max(node->shift, each->shift);
        Sketch sketch({node->shift});
        for (const Node* each : node->children)
            sketch.add_encoded(each->column(Node::kSketch, storage), trace_);
        pack(*node, std::move(sketch));
        node->is_ready = true;
        ready_nodes_++;
    }
}

void Index::adopt(std::vector<std::string> blocks) {
    if (blocks.size() != nodes_.size()) throw trace::DamagedBlock("the index is of another trace");
    for (size_t index = 0; index < blocks.size(); index++) {
        trace::BlockHeader header;
        std::memcpy(&header, blocks[index].data(), sizeof header);
        nodes_[index].shift = std::min(header.items, 62U);
        nodes_[index].link_points = header.calls;
        nodes_[index].block = std::move(blocks[index]);
    }
    // A root has something of every row below it.
    std::string storage;
    for (const Node* root : roots_) {
        if (root == nullptr) continue;
        Sketch sketch({root->shift});
        sketch.add_encoded(root->column(Node::kSketch, storage), trace_);
        note_lanes(sketch, *root);
    }
    for (Node& node : nodes_) node.is_ready = true;
    ready_nodes_ = nodes_.size();
}

void Index::note_lanes(const Sketch& sketch, const Node& node) {
    std::lock_guard lock(mutex_);
    for (const auto& [id, row] : sketch.rows()) {
        if (row.pieces.empty() && row.readings.empty()) continue;
        LaneFacts& lane = lanes_[id.lane];
        lane.rows = std::max(lane.rows, id.depth + 1);
        if (lane.rows >= kMostRows) has_full_lane_ = true;
        lane.tracks.insert(node.track);
        for (const Reading& reading : row.readings) {
            lane.least = std::min(lane.least, reading.value);
            lane.greatest = std::max(lane.greatest, reading.value);
        }
    }
}

double Index::progress() const {
    return nodes_.empty() ? 1 : static_cast<double>(ready_nodes_) / static_cast<double>(nodes_.size());
}

std::map<LaneId, LaneFacts> Index::lanes() const {
    std::lock_guard lock(mutex_);
    return lanes_;
}

std::set<TrackId> Index::tracks_of(LaneId lane) const {
    if (lane.is_of_one_track())
        return lane.track < roots_.size() && roots_[lane.track] != nullptr ? std::set{lane.track}
                                                                           : std::set<TrackId>();
    std::lock_guard lock(mutex_);
    const auto found = lanes_.find(lane);
    return found != lanes_.end() ? found->second.tracks : std::set<TrackId>();
}

std::span<trace::Span> Index::read(trace::BlockReader& reader, const Block& block, Ends wanted) const {
    const std::span<trace::Span> spans = reader.spans(block);
    if (wanted == Ends::kNeeded) ends().complete(block, spans, reader.moves(), reader.notes());
    if (!selection_ || trace_.tracks[block.header.track].is_background()) return spans;
    selection_->choose(block, spans);
    return keep_selected_with_notes(spans, reader.notes());
}

const trace::CallEnds& Index::ends() const {
    std::call_once(loads_ends_, [&] { ends_.emplace(trace_, INT64_MIN, INT64_MAX); });
    return *ends_;
}

}  // namespace luge::analysis::timeline
