// How many calls a selection has, and how long the longest of them are.
#pragma once

#include <cstdint>

#include "analysis/selection.h"

namespace luge::analysis {

bool has_selected_span(const Selection& selection);

// The selected timed calls that begin in the time range. Without a filter on calls, the index alone tells.
uint64_t count_calls(const Selection& selection);

// The selected marks, events, counter values and the like.
uint64_t count_instants(const Selection& selection);

// A least duration that at most `limit` of the selected calls reach, about as low as can be. The selection
// must know ends everywhere.
Nanos duration_for_at_most(const Selection& selection, uint64_t limit);

// Throws the Error that reading would throw much later, if a stack is plainly beyond trace::kMostDepth.
void refuse_early_if_too_deep(const Selection& selection);

}  // namespace luge::analysis
