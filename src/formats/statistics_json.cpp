#include "formats/statistics_json.h"

namespace luge::formats {

Json::Members statistics_json(const trace::Trace& trace, const analysis::NameStatistics& row) {
    const trace::Name& name = trace.names[row.name];
    const analysis::Distribution& durations = row.durations;
    const bool timed = row.timed_calls() > 0;
    return {{"name", name.text},
            {"kind", trace::kind_name(name.kind)},
            {"module", Json::if_known(trace.module_name(row.name))},
            {"calls", row.calls},
            {"timed_calls", row.timed_calls()},
            {"total_ns", row.has_times() ? Json(row.total_ns) : Json()},
            {"self_ns", row.has_times() ? Json(row.self_ns) : Json()},
            {"mean_ns", timed ? Json(row.mean_ns()) : Json()},
            {"stddev_ns", timed ? Json(durations.deviation()) : Json()},
            {"min_ns", timed ? Json(durations.min()) : Json()},
            {"max_ns", timed ? Json(durations.max()) : Json()},
            {"p50_ns", timed ? Json(durations.percentile(50)) : Json()},
            {"p99_ns", timed ? Json(durations.percentile(99)) : Json()},
            {"estimated", row.estimated()},
            {"lower_bound", name.removed.has_value()},
            {"file", Json::if_known(name.file)},
            {"line", name.line > 0 ? Json(name.line) : Json()}};
}

}  // namespace luge::formats
