#include "analysis/statistics_order.h"

#include <algorithm>

#include "support/error.h"

namespace luge::analysis {
namespace {

using Row = NameStatistics;

double if_timed(const Row& row, auto value) {
    return row.timed_calls > 0 ? static_cast<double>(value()) : -1;
}

constexpr SortKey kSortKeys[] = {
    {"self", [](const Row& row) { return static_cast<double>(row.self_ns); }},
    {"total", [](const Row& row) { return static_cast<double>(row.total_ns); }},
    {"cpu", [](const Row& row) { return static_cast<double>(row.self.cpu_ns); }},
    {"kernel", [](const Row& row) { return static_cast<double>(row.self.kernel_ns); }},
    {"blocked", [](const Row& row) { return static_cast<double>(row.self.blocked_ns); }},
    {"waiting", [](const Row& row) { return static_cast<double>(row.self.waiting_ns); }},
    {"calls", [](const Row& row) { return static_cast<double>(row.calls); }},
    {"mean", [](const Row& row) { return if_timed(row, [&] { return row.mean_ns(); }); }},
    {"stddev", [](const Row& row) { return if_timed(row, [&] { return row.deviation_ns(); }); }},
    {"min", [](const Row& row) { return if_timed(row, [&] { return row.min_ns(); }); }},
    {"max", [](const Row& row) { return if_timed(row, [&] { return row.max_ns(); }); }},
    {"p50", [](const Row& row) { return if_timed(row, [&] { return row.percentile_ns(50); }); }},
    {"p99", [](const Row& row) { return if_timed(row, [&] { return row.percentile_ns(99); }); }},
    {"name", [](const Row&) { return 0.0; }},
};

}  // namespace

std::span<const SortKey> sort_keys() { return kSortKeys; }

const SortKey& sort_key(std::string_view name) {
    const SortKey* key = std::ranges::find(kSortKeys, name, &SortKey::name);
    if (key == std::end(kSortKeys)) throw UsageError("statistics cannot be sorted by '{}'", name);
    return *key;
}

void sort_rows(std::vector<Row>& rows, const trace::Trace& trace, const SortKey& key) {
    std::vector<double> values(trace.names.size());
    for (const Row& row : rows) values[row.name] = key.value(row);
    std::ranges::sort(rows, {}, [&](const Row& row) {
        return std::tuple(-values[row.name], std::string_view(trace.names[row.name].text), row.name);
    });
}

void sort_rows_by_event(std::vector<Row>& rows, NameId event) {
    std::ranges::stable_sort(rows, std::greater(), [&](const Row& row) {
        const EventSum sum = row.of_event(event);
        return std::tuple(sum.self.rounded(), sum.total.rounded(), row.self_ns);
    });
}

}  // namespace luge::analysis
