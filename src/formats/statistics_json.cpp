#include "formats/statistics_json.h"

namespace luge::formats {

void add_time_json(Json::Members& members, const analysis::CallSums& sums) {
    const analysis::TimeSplit& split = sums.self;
    auto part = [&](uint64_t time_ns) {
        return split.known_ns() > 0 || sums.self_ns == 0 ? Json(time_ns) : Json();
    };
    members.insert(members.end(), {{"self_error_ns", sums.self_error_ns()},
                                   {"total_error_ns", sums.total_error_ns()},
                                   {"cpu_ns", part(split.cpu_ns)},
                                   {"kernel_ns", part(split.kernel_ns)},
                                   {"blocked_ns", part(split.blocked_ns)},
                                   {"idle_ns", part(split.idle_ns)},
                                   {"waiting_ns", part(split.waiting_ns)}});
}

Json::Members whole_json(const analysis::CallSums& whole) {
    return {{"traced_ns", whole.total_ns}, {"idle_ns", whole.total.idle_ns}, {"luge_ns", whole.luge_ns}};
}

Json::Members statistics_json(const trace::Trace& trace, const analysis::NameStatistics& row) {
    const trace::Name& name = trace.names[row.name];
    const bool timed = row.timed_calls > 0;
    Json::Members members = {{"name", name.text},
                             {"kind", trace::kind_name(name.kind)},
                             {"module", Json::if_known(trace.module_name(row.name))},
                             {"calls", row.calls},
                             {"timed_calls", row.timed_calls},
                             {"total_ns", row.has_times() ? Json(row.total_ns) : Json()},
                             {"self_ns", row.has_times() ? Json(row.self_ns) : Json()},
                             {"mean_ns", timed ? Json(row.mean_ns()) : Json()},
                             {"stddev_ns", timed ? Json(row.deviation_ns()) : Json()},
                             {"min_ns", timed ? Json(row.min_ns()) : Json()},
                             {"max_ns", timed ? Json(row.max_ns()) : Json()},
                             {"p50_ns", timed ? Json(row.percentile_ns(50)) : Json()},
                             {"p99_ns", timed ? Json(row.percentile_ns(99)) : Json()},
                             {"estimated", row.is_estimated},
                             {"estimated_calls", row.has_estimated_calls},
                             {"lower_bound", !row.has_all_calls},
                             {"file", Json::if_known(name.file)},
                             {"line", name.line > 0 ? Json(name.line) : Json()}};
    add_time_json(members, row);
    members.emplace_back("folded", name.folded);
    return members;
}

}  // namespace luge::formats
