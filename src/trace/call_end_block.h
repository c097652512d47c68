// The columns of a block of call ends. TrackWriter writes the same as it goes.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/span.h"
#include "trace/trace.h"

namespace luge::trace {

// The header has the file's own times. Throws DamagedBlock.
void decode_call_ends(const TraceFile& file, const BlockHeader& header, std::string_view payload,
                      std::vector<CallEnd>& ends);

// Appends a block that belongs to no event block. The ends have the file's own ids and times, and there is at
// least one.
void append_call_ends(std::string& out, TrackId track, std::span<const CallEnd> ends);

}  // namespace luge::trace
