#include "cli/window_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/units.h"

namespace luge::cli {
namespace {

// The windows of all files as one.
struct Joined {
    trace::Window window;
    trace::Nanos whole_from = 0;
};

std::optional<Joined> join_windows(const trace::Trace& trace) {
    std::optional<Joined> joined;
    for (const trace::TraceFile& file : trace.files) {
        if (!file.window || file.window->keeps_sums) continue;
        const trace::Window& window = *file.window;
        if (!joined)
            joined = {{.bytes = window.bytes, .duration = window.duration, .slow_call = window.slow_call}};
        joined->window.overwritten_calls += window.overwritten_calls;
        joined->window.dropped_tracks += window.dropped_tracks;
        joined->window.dropped_processes += window.dropped_processes;
        if (window.dropped_tracks + window.dropped_processes > 0)
            joined->whole_from = std::max(joined->whole_from, window.dropped_until);
        for (const trace::Overwritten& part : window.overwritten)
            joined->whole_from = std::max(joined->whole_from, part.until);
    }
    return joined;
}

std::string describe_losses(const Joined& joined) {
    const trace::Window& window = joined.window;
    std::string text =
        fmt::format("whole from {} on; overwritten before that: {}", format_duration(joined.whole_from),
                    format_count(window.overwritten_calls, "timed call"));
    if (window.dropped_tracks > 0) text += ", " + format_count(window.dropped_tracks, "ended thread");
    if (window.dropped_processes > 0) text += ", " + format_count(window.dropped_processes, "ended program");
    return text;
}

Json slow_call_json(const trace::Trace& trace, const trace::SlowCall& call) {
    return Json::object({{"name", call.name},
                         {"tid", trace.tracks[call.track].tid},
                         {"end_ns", call.end},
                         {"duration_ns", call.duration}});
}

}  // namespace

std::string describe_limit(const trace::Window& window) {
    return window.bytes > 0 ? format_size(window.bytes) : format_duration(window.duration);
}

std::string describe_slow_call(const trace::SlowCall& call) {
    return fmt::format("{} took {}, ending at {}", call.name, format_duration(call.duration),
                       format_duration(call.end));
}

std::string describe_whole_from(const trace::TrackInfo& track) {
    return track.whole_from ? format_duration(*track.whole_from) : "start";
}

std::vector<std::pair<std::string, std::string>> describe_window(const trace::Trace& trace) {
    const std::optional<Joined> joined = join_windows(trace);
    if (!joined) return {};
    std::vector<std::pair<std::string, std::string>> lines = {
        {"Window",
         fmt::format("the last {}; {}", describe_limit(joined->window),
                     trace.is_overwritten() ? describe_losses(*joined) : "nothing was overwritten")}};
    if (const std::optional<trace::SlowCall>& call = joined->window.slow_call) {
        lines.emplace_back("Saved as", fmt::format("{}, in thread {}", describe_slow_call(*call),
                                                   trace.tracks[call->track].tid));
    }
    return lines;
}

Json window_json(const trace::Trace& trace) {
    const std::optional<Joined> joined = join_windows(trace);
    if (!joined) return {};
    const trace::Window& window = joined->window;
    return Json::object(
        {{"bytes", window.bytes > 0 ? Json(window.bytes) : Json()},
         {"duration_ns", window.duration > 0 ? Json(window.duration) : Json()},
         {"whole_from_ns", joined->whole_from},
         {"overwritten_timed_calls", window.overwritten_calls},
         {"dropped_threads", window.dropped_tracks},
         {"dropped_processes", window.dropped_processes},
         {"slow_call", window.slow_call ? slow_call_json(trace, *window.slow_call) : Json()}});
}

}  // namespace luge::cli
