// The parameters that several routes share. These throw a UsageError.
#pragma once

#include <vector>

#include "analysis/selection.h"
#include "analysis/timeline/call_details.h"
#include "server/request.h"

namespace luge::server {

// `name`: an id.
trace::NameId name_parameter(const trace::Trace& trace, const Request& request);
// By name id, 1 for `name`, or else for those that `match`: a glob, or letters that a name contains in any
// case.
std::vector<uint8_t> marked_names(const trace::Trace& trace, const Request& request);
// Adds `from`, `to` and `thread` to the filter.
analysis::Filter filter_parameters(const Request& request, analysis::Filter filter);
analysis::timeline::LaneId lane_parameter(std::string_view text);
// `lane`, `depth`, `time` and `name`. Throws an Error if there is no such call.
analysis::timeline::CallDetails call_parameters(const analysis::timeline::Index& index,
                                                const Request& request);

// The `lane`, `depth`, `time` and `name` by which the page can ask for this call.
Json call_key_json(const analysis::timeline::CallKey& key);

}  // namespace luge::server
