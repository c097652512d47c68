#include "trace/depth_limit.h"

#include <cstring>

#include "support/units.h"
#include "trace/varint.h"

namespace luge::trace {

TooDeep::TooDeep(const Trace& trace, TrackId track)
    : Error(
          "the stack of thread {} is more than {} calls deep, which is the limit; choose other threads or "
          "times, or record with --depth",
          trace.tracks[track].label(), format_count(kMostDepth)) {}

bool is_too_deep(const BlockHeader& header, const EventColumns& columns) {
    VarintReader context(columns[kContextColumn]);
    context.read();  // the clock step
    context.read();  // the stack
    uint64_t depth = context.read(context.remaining());
    if (depth + header.calls <= kMostDepth) return false;
    const std::string_view ops = columns[kOpColumn];
    for (size_t at = 0; at + sizeof(Op) <= ops.size() && depth <= kMostDepth; at += sizeof(Op)) {
        uint16_t op = 0;
        std::memcpy(&op, &ops[at], sizeof op);
        if (op >= kOpFirstEnter || op == kOpFarEnter) depth++;
        if ((op <= kOpUnfinished || op == kOpOuterExit) && depth > 0) depth--;
        if (op == kOpSwitch) depth = 0;  // the next block tells how deep the other stack is
    }
    return depth > kMostDepth;
}

}  // namespace luge::trace
