#include "cli/stats/values_report.h"

#include <algorithm>
#include <cmath>

#include "analysis/value_groups.h"
#include "cli/profile_cells.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::ValueGroup;

// Null for the order of the values.
uint64_t ValueGroup::*order_of(const std::string& sort) {
    const std::map<std::string, uint64_t ValueGroup::*> orders = {
        {"total", &ValueGroup::total_ns}, {"calls", &ValueGroup::calls},
        {"mean", &ValueGroup::mean_ns},   {"min", &ValueGroup::min_ns},
        {"p50", &ValueGroup::p50_ns},     {"p99", &ValueGroup::p99_ns},
        {"max", &ValueGroup::max_ns},     {"name", nullptr}};
    if (!orders.contains(sort))
        throw UsageError("--by shows whole calls, so sort by total, calls, mean, min, p50, p99, max or name");
    return orders.at(sort);
}

// All else comes after the numbers.
double place_among_numbers(const trace::Value& value) {
    const bool is_number = std::holds_alternative<int64_t>(value) ||
                           std::holds_alternative<uint64_t>(value) || std::holds_alternative<double>(value);
    return is_number && !std::isnan(trace::value_number(value)) ? trace::value_number(value) : HUGE_VAL;
}

void print_table(Output& output, const trace::Trace& trace, std::span<const ValueGroup> groups,
                 const std::string& key, const std::map<trace::NameId, uint64_t>& totals) {
    Table table(output, {{"Total %"},
                         {"Total"},
                         {"Calls"},
                         {"Mean", TableColumn::kNumber, 3},
                         {"p50", TableColumn::kNumber, 1},
                         {"p99", TableColumn::kNumber, 2},
                         {"Max"},
                         {"Name", TableColumn::kText, totals.size() == 1 ? 4 : 0},
                         {key, TableColumn::kText}});
    for (const ValueGroup& row : groups) {
        table.add({share_cell(row.total_ns, 0, totals.at(row.name)),
                   {format_duration(row.total_ns)},
                   {format_count(row.calls)},
                   {format_duration(row.mean_ns)},
                   {format_duration(row.p50_ns)},
                   {format_duration(row.p99_ns)},
                   {format_duration(row.max_ns)},
                   {trace.names[row.name].text, Style::kFaint},
                   row.value ? Cell{trace::value_text(*row.value)} : Cell{"(none)", Style::kFaint}});
    }
    table.finish();
}

void print_json(Output& output, const trace::Trace& trace, std::span<const ValueGroup> groups,
                const std::string& key) {
    JsonReport report(output);
    for (const ValueGroup& row : groups) {
        report.add({{"name", trace.names[row.name].text},
                    {"module", Json::if_known(trace.module_name(row.name))},
                    {"value", row.value ? trace::value_json(*row.value) : Json()},
                    {"calls", row.calls},
                    {"total_ns", row.total_ns},
                    {"mean_ns", row.mean_ns},
                    {"min_ns", row.min_ns},
                    {"p50_ns", row.p50_ns},
                    {"p99_ns", row.p99_ns},
                    {"max_ns", row.max_ns}});
    }
    report.finish(trace, {{"by", key}});
}

void print_csv(Output& output, const trace::Trace& trace, std::span<const ValueGroup> groups) {
    output.write(R"("Name","Value","Calls","TotalNs","MeanNs","MinNs","P50Ns","P99Ns","MaxNs")"
                 "\n");
    for (const ValueGroup& row : groups) {
        output.print("{},{},{},{},{},{},{},{},{}\n", csv_string(trace.names[row.name].text),
                     row.value ? csv_string(trace::value_text(*row.value)) : "", row.calls, row.total_ns,
                     row.mean_ns, row.min_ns, row.p50_ns, row.p99_ns, row.max_ns);
    }
}

}  // namespace

void report_values(const Arguments& arguments, const analysis::Selection& selection, Format format,
                   uint64_t limit) {
    const trace::Trace& trace = selection.trace();
    const std::string key = arguments.value("--by").value_or("");
    const auto order = order_of(arguments.value("--sort").value_or("total"));
    std::vector<ValueGroup> groups = analysis::group_by_value(
        selection, key,
        arguments.has("--ignore-literals") ? analysis::Literals::kReplaced : analysis::Literals::kKept);
    if (groups.empty()) explain_nothing(selection);
    std::map<trace::NameId, uint64_t> totals;
    for (const ValueGroup& group : groups) totals[group.name] += group.total_ns;

    std::ranges::sort(groups, {}, [](const ValueGroup& group) {
        return group.value
                   ? std::pair(place_among_numbers(group.value->value), trace::value_text(*group.value))
                   : std::pair(-HUGE_VAL, std::string());
    });
    if (order != nullptr) std::ranges::stable_sort(groups, std::greater(), order);
    std::vector<std::string> remarks;
    if (groups.size() > limit) {
        remarks.push_back(fmt::format("{} left out; --limit 0 shows all",
                                      format_count(groups.size() - limit, "more value")));
        groups.resize(limit);
    }
    Output output(output_path(arguments, trace));
    if (format == Format::kTable && !groups.empty()) print_table(output, trace, groups, key, totals);
    if (format == Format::kJson) print_json(output, trace, groups, key);
    if (format == Format::kCsv) print_csv(output, trace, groups);
    print_remarks(output, format, remarks);
}

}  // namespace luge::cli
