// Rebuilds the calls of one event block from its columns.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "trace/span.h"
#include "trace/trace.h"

namespace luge::trace {

using EventColumns = std::array<std::string_view, kEventColumns>;

// Returns the spans, which lie in `storage`, and appends to `extras`. Throws DamagedBlock.
std::span<Span> decode_events(const TraceFile& file, const Block& block, const EventColumns& columns,
                              std::vector<Span>& storage, SpanExtras& extras);

// Appends the names of the block's spans, from its context and its ops alone. Returns false if those do not
// tell all. Throws DamagedBlock.
bool list_names(const TraceFile& file, const EventColumns& columns, std::vector<NameId>& names);

}  // namespace luge::trace
