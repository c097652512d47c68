// What commands say about a flight recording's window.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "support/json.h"
#include "trace/trace.h"

namespace luge::cli {

// `64.0 MB` or `10.0 s`.
std::string describe_limit(const trace::Window& window);
std::string describe_slow_call(const trace::SlowCall& call);
std::string describe_whole_from(const trace::TrackInfo& track);

// Labelled lines for `info`. There are none, and the JSON is null, unless the trace is a flight recording.
std::vector<std::pair<std::string, std::string>> describe_window(const trace::Trace& trace);
Json window_json(const trace::Trace& trace);

}  // namespace luge::cli
