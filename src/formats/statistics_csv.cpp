#include "formats/statistics_csv.h"

#include "formats/event_fields.h"
#include "support/text.h"

namespace luge::formats {
namespace {

std::string real(double value) {
    return value > 0.01 ? fmt::format("{:.6f}", value) : fmt::format("{:.8e}", value);
}

std::string percentage(double value) {
    if (value >= 1) return fmt::format("{:.2f}", value);
    return value > 0.01 ? fmt::format("{:.4f}", value) : fmt::format("{:.3e}", value);
}

}  // namespace

std::string rocprof_fields(std::string_view name, const analysis::NameStatistics& row, double all_ns) {
    if (row.timed_calls == 0) return fmt::format("{},{},,,,,,", csv_string(name), row.calls);
    const double share = all_ns > 0 ? static_cast<double>(row.summed_ns) / all_ns * 100 : 0;
    return fmt::format("{},{},{},{},{},{},{},{}", csv_string(name), row.calls, row.summed_ns,
                       real(row.mean_ns()), percentage(share), row.min_ns(), row.max_ns(),
                       real(row.deviation_ns()));
}

std::string time_fields(const analysis::CallSums& sums) {
    const analysis::TimeSplit& split = sums.self;
    const std::string errors = fmt::format(",{},{}", sums.self_error_ns(), sums.total_error_ns());
    if (split.known_ns() == 0 && sums.self_ns > 0) return errors + ",,,,,";
    return fmt::format("{},{},{},{},{},{}", errors, split.cpu_ns, split.kernel_ns, split.blocked_ns,
                       split.idle_ns, split.waiting_ns);
}

double summed_time(std::span<const analysis::NameStatistics> rows) {
    double all_ns = 0;
    for (const analysis::NameStatistics& row : rows) all_ns += static_cast<double>(row.summed_ns);
    return all_ns;
}

void write_statistics_csv(const trace::Trace& trace, std::span<const analysis::NameStatistics> rows,
                          Output& output, std::optional<double> whole_ns, const MoreFields& more) {
    const double all_ns = whole_ns ? *whole_ns : summed_time(rows);
    output.write(kRocprofHeads);
    output.write(R"(,"Kind","Module","TimedCalls","TotalNs","SelfNs","P50Ns","P99Ns","Estimated")");
    const EventFields events(trace);
    output.print("{}{}{}\n", kTimeHeads, events.csv_heads(), more.heads);
    for (const analysis::NameStatistics& row : rows) {
        const trace::Name& name = trace.names[row.name];
        output.print("{},", rocprof_fields(name.text, row, all_ns));
        output.print("\"{}\",{},{},", trace::kind_name(name.kind), csv_string(trace.module_name(row.name)),
                     row.timed_calls);
        output.write(row.has_times() ? fmt::format("{},{},", row.total_ns, row.self_ns) : ",,");
        output.write(row.timed_calls > 0 ? fmt::format("{},{},", row.percentile_ns(50), row.percentile_ns(99))
                                         : ",,");
        output.print("{:d}{}{}{}\n", row.is_estimated, time_fields(row), events.csv_fields(row),
                     more.of_row ? more.of_row(&row - rows.data()) : "");
    }
}

}  // namespace luge::formats
