// What the index knows of a leaf besides its sketch: the names that are called there, and the ends of arrows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/event_values.h"
#include "analysis/timeline/lane.h"
#include "trace/block_reader.h"

namespace luge::analysis::timeline {

// The names of the calls that begin in some blocks, each with rough bounds of their durations.
class NameRanges {
public:
    explicit NameRanges(size_t names) : ranges_(names) {}

    void add(std::span<const trace::Span> spans);
    std::span<const NameId> names() const { return names_; }
    // Encodes the ranges, and clears them for the next leaf.
    std::string take_encoded();

    // Whether a marked name may have a call of at least `least` and at most `most`. Throws DamagedBlock.
    static bool may_have(std::string_view encoded, std::span<const uint8_t> marked, Nanos least, Nanos most);

private:
    struct Range {
        uint64_t least = UINT64_MAX;
        uint64_t most = 0;
    };

    std::vector<Range> ranges_;  // by name
    std::vector<NameId> names_;
};

// A point of a flow, or a call that waits for another thread or wakes one.
struct LinkPoint {
    RowId row;
    TrackId track = 0;
    NameId name = 0;
    Nanos from = 0;
    Nanos to = 0;
    FlowPoint flow;
    uint64_t object = 0;  // the address of what the waiting and the waking thread share
    bool is_finished = true;
};

bool is_linked(const trace::Name& name);
// The spans must know their ends.
void add_link_points(const trace::Trace& trace, const trace::BlockReader& reader,
                     std::span<const trace::Span> spans, std::vector<LinkPoint>& points);
std::string encode_link_points(std::span<const LinkPoint> points);
// Throws DamagedBlock.
void decode_link_points(std::string_view bytes, const trace::Trace& trace, TrackId track,
                        std::vector<LinkPoint>& points);

}  // namespace luge::analysis::timeline
