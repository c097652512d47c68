// Finds the names of a trace that globs match, and says what was probably meant when there are none.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace luge::analysis {

// By name id, 1 where one of the globs matches.
std::vector<uint8_t> match_names(const trace::Trace& trace, std::span<const std::string> globs);

// The message for a glob, given with this option, that matches no name.
std::string explain_no_match(const trace::Trace& trace, std::string_view option, std::string_view glob);

// The filter's pattern for the processes of a rank.
std::string rank_pattern(int rank);

}  // namespace luge::analysis
