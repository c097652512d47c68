// What reading an event block gives.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/layout.h"
#include "trace/model.h"

namespace luge::trace {

// The part of a call that lies within one block and has the same callers. Most calls are one span.
// Time adds up over spans, so blocks can be analysed in any order and on any thread.
//
// The spans of a block come in the order in which they open. A span's caller is the last one before it
// with a smaller depth.
struct Span {
    Nanos from;
    Nanos to;
    // Of the whole call. `end` and `paused` hold only if the outcome is known: see CallEnds.
    Nanos start;
    Nanos end;
    Nanos paused;
    NameId name;
    StackId stack;
    uint32_t depth;
    uint32_t descendants;  // the spans that lie inside this one
    bool begins_call;
    bool inherited;
    Outcome outcome;
    bool selected;  // true, until a filter says otherwise

    Nanos duration() const { return end - start - paused; }
    bool has_duration() const { return outcome != Outcome::kDropped && outcome != Outcome::kUnknown; }
};

struct Note {
    Nanos time;
    uint32_t type;
    std::string_view bytes;
    std::optional<uint32_t> span;  // the index of the innermost open span
};

// A call goes on in a later span of the block, because one of its callers has ended. Both are indexes.
struct Move {
    uint32_t from;
    uint32_t to;
};

// What a block has besides its spans.
struct SpanExtras {
    std::vector<Note> notes;
    std::vector<Move> moves;  // in order of time
};

// How a call ended that was more than one span.
struct CallEnd {
    StackId stack;
    // How many of its callers have the same start. Unlike its depth, this stays when a caller is dropped.
    uint32_t rank;
    NameId name;
    Outcome outcome;
    Nanos start;
    Nanos end;
    Nanos paused;
    std::string result;
    std::optional<std::string> caller;  // the bytes of its kCallerNote
};

}  // namespace luge::trace
