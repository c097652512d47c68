// Statistics as CSV: the eight columns of rocprofv3's statistics files, in its number formats, then Luge's.
#pragma once

#include <functional>
#include <span>

#include "analysis/statistics.h"
#include "support/output.h"

namespace luge::formats {

constexpr std::string_view kRocprofHeads =
    R"("Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs","MaxNs","StdDev")";

// The fields under kRocprofHeads. The percentage is of `all_ns`.
std::string rocprof_fields(std::string_view name, const analysis::NameStatistics& row, double all_ns);

// What the percentages are shares of.
double summed_time(std::span<const analysis::NameStatistics> rows);

// Columns for the end of each line. The heads and the fields each start with a comma.
struct MoreFields {
    std::string heads;
    std::function<std::string(size_t row)> of_row;
};

// `whole_ns` is needed if `rows` has only some of the trace's rows.
void write_statistics_csv(const trace::Trace& trace, std::span<const analysis::NameStatistics> rows,
                          Output& output, std::optional<double> whole_ns = std::nullopt,
                          const MoreFields& more = {});

// The errors of the two times, and the split of the self time. The heads and the fields each start with a
// comma.
inline constexpr std::string_view kTimeHeads =
    R"(,"SelfErrorNs","TotalErrorNs","CpuNs","KernelNs","BlockedNs","IdleNs","WaitingNs")";
std::string time_fields(const analysis::CallSums& sums);

}  // namespace luge::formats
