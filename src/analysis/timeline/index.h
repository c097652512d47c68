// Sketches of a whole trace at all scales, so that the work for a viewport follows its pixels.
//
// Each track has a tree. A leaf is a short run of blocks, and every node has a sketch of about a hundred
// cells. A node that would be wider than that on the screen gives way to its children, and a leaf to its
// events. So a viewport decodes only a few dozen leaves of a track.
//
// The shape follows from the block headers alone, and the index can be asked while it is being built.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "analysis/selection.h"
#include "analysis/timeline/leaf_facts.h"
#include "analysis/timeline/sketch.h"
#include "trace/call_ends.h"

namespace luge::analysis::timeline {

// A leaf with more link points stores none, and they are decoded from its events when needed.
constexpr size_t kMostStoredLinkPoints = 256;

struct Node {
    enum Column : uint8_t { kSketch, kNames, kLinkPoints };

    TrackId track = 0;
    Nanos from = 0;
    Nanos to = 0;
    std::vector<const trace::Block*> blocks;  // of a leaf
    std::vector<Node*> children;              // of any other node
    Node* parent = nullptr;
    uint64_t stored_bytes = 0;  // of its blocks
    uint64_t cost = 0;          // of decoding a leaf, in events

    // `shift`, `link_points` and `block` may be read only once this is set.
    std::atomic<bool> is_ready = false;
    unsigned shift = 0;
    uint32_t link_points = 0;  // of a leaf
    std::string block;         // in the form of a trace's block
    std::atomic<size_t> ready_children = 0;

    // The result may lie in `storage`. Throws DamagedBlock.
    std::string_view column(Column which, std::string& storage) const;
};

struct LaneFacts {
    uint32_t rows = 0;
    std::set<TrackId> tracks;
    double least = 0;  // of a counter's values, and 0
    double greatest = 0;
};

class Index {
public:
    // Of the filter, only `under` and `where` may be set. A leaf takes blocks until it costs `leaf_cost`
    // events to decode.
    explicit Index(const trace::Trace& trace, Filter filter = {}, uint64_t leaf_cost = 64 << 10);

    // Reads the whole trace on all cores, from early to late.
    void build();
    // Takes the blocks of an index that was built earlier, one for each node. Throws DamagedBlock, after
    // which it can still be built.
    void adopt(std::vector<std::string> blocks);

    const trace::Trace& trace() const { return trace_; }
    const std::deque<Node>& nodes() const { return nodes_; }
    // The leaves of all tracks, sorted by their start.
    const std::vector<Node*>& leaves() const { return leaves_; }
    // Null for a track without events.
    const Node* root(TrackId track) const { return roots_[track]; }
    // From 0 to 1.
    double progress() const;
    // The lanes that the index has found so far.
    std::map<LaneId, LaneFacts> lanes() const;
    // Whether some lane has reached kMostRows, so that deeper calls are left out.
    bool has_full_lane() const { return has_full_lane_; }
    // The tracks that may have something to show on a lane.
    std::set<TrackId> tracks_of(LaneId lane) const;
    bool is_filtered() const { return selection_.has_value(); }
    // The spans of a block that the timeline shows, to which the reader's notes then refer. Without their
    // ends, those that go on in a later block have no duration.
    enum class Ends : uint8_t { kNotNeeded, kNeeded };
    std::span<trace::Span> read(trace::BlockReader& reader, const trace::Block& block, Ends wanted) const;

private:
    // The ends of the calls that span blocks, for the whole trace. They are loaded on first use.
    const trace::CallEnds& ends() const;
    Node* add_tree(TrackId track, std::span<const trace::Block* const> blocks, uint64_t leaf_cost);
    void build_leaf(Node& leaf, trace::BlockReader& reader, NameRanges& names);
    void build_parents(const Node& child);
    void note_lanes(const Sketch& sketch, const Node& node);

    const trace::Trace& trace_;
    std::optional<Selection> selection_;
    std::deque<Node> nodes_;
    std::vector<Node*> leaves_;
    std::vector<Node*> roots_;
    std::atomic<size_t> ready_nodes_ = 0;
    std::atomic<bool> has_full_lane_ = false;
    mutable std::mutex mutex_;
    std::map<LaneId, LaneFacts> lanes_;
    mutable std::once_flag loads_ends_;
    mutable std::optional<trace::CallEnds> ends_;
};

}  // namespace luge::analysis::timeline
