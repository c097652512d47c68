// `luge stats`: where did the time go, by name?
#include <algorithm>

#include "analysis/idle_time.h"
#include "analysis/name_matching.h"
#include "analysis/statistics_order.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "formats/statistics_csv.h"
#include "formats/statistics_json.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using Row = analysis::NameStatistics;

constexpr uint64_t kTableRows = 30;

// The order of rocprofv3's files.
constexpr analysis::SortKey kCsvOrder = {"",
                                         [](const Row& row) { return static_cast<double>(row.summed_ns); }};

void print_json(Output& output, const trace::Trace& trace, const analysis::Statistics& statistics) {
    JsonReport report(output);
    for (const Row& row : statistics.rows) report.add(formats::statistics_json(trace, row));
    report.finish(trace, {{"traced_ns", statistics.traced_ns}});
}

std::vector<Cell> table_row(const trace::Trace& trace, const Row& row, uint64_t traced_ns) {
    const std::string_view mark = row.estimated() ? "~" : "";
    const Style style = row.estimated() ? Style::kNotable : Style::kPlain;
    auto time = [&](bool known, auto value) {
        return known ? Cell{fmt::format("{}{}", mark, format_duration(value)), style} : Cell{"-"};
    };
    const trace::Name& name = trace.names[row.name];
    const bool takes_time = name.role == trace::Role::kCall;
    const bool timed = takes_time && row.timed_calls() > 0;
    const bool has_times = takes_time && row.has_times();
    // A thread is also off the CPU outside any call, so that time is no share of theirs.
    const bool has_share = has_times && name.kind != trace::Kind::kSched;
    return {
        {has_share ? format_percent(row.self_ns, traced_ns) : "-", style},
        time(has_times, row.self_ns),
        time(has_times, row.total_ns),
        {(name.removed ? "≥" : "") + format_count(row.calls), name.removed ? Style::kNotable : Style::kPlain},
        time(timed, timed ? row.mean_ns() : 0),
        time(timed, timed ? row.durations.percentile(50) : 0),
        time(timed, timed ? row.durations.percentile(99) : 0),
        time(timed, row.durations.max()),
        {std::string(trace.module_name(row.name)), Style::kFaint},
        name_cell(name)};
}

void print_table(Output& output, const trace::Trace& trace, const analysis::Statistics& statistics,
                 std::string_view sort) {
    // The column that the rows are sorted by always stays.
    auto drop_order = [&](std::string_view key, int order) { return key == sort ? 0 : order; };
    Table table(output, {{"Self %"},
                         {"Self"},
                         {"Total"},
                         {"Calls"},
                         {"Mean", TableColumn::kNumber, drop_order("mean", 5)},
                         {"p50", TableColumn::kNumber, drop_order("p50", 1)},
                         {"p99", TableColumn::kNumber, drop_order("p99", 3)},
                         {"Max", TableColumn::kNumber, drop_order("max", 4)},
                         {"Module", TableColumn::kText, 2},
                         {"Name", TableColumn::kName}});
    for (const Row& row : statistics.rows) table.add(table_row(trace, row, statistics.traced_ns));
    table.finish();
}

// The ends of arrows are neither calls nor anything that the program did.
void leave_out_flows(std::vector<Row>& rows, const trace::Trace& trace) {
    auto is_flow = [&](const Row& row) { return trace.names[row.name].role == trace::Role::kFlow; };
    if (!std::ranges::all_of(rows, is_flow)) std::erase_if(rows, is_flow);
}

std::string idle_remark(std::vector<Row> idle, const trace::Trace& trace) {
    constexpr size_t kNamed = 3;
    sort_rows(idle, trace, analysis::sort_key("self"));
    std::vector<std::string> words;
    for (const Row& row : std::span(idle).first(std::min(idle.size(), kNamed)))
        words.push_back(fmt::format("{} in {}", format_duration(row.self_ns), trace.names[row.name].text));
    if (idle.size() > kNamed) words.emplace_back("and less in others");
    return fmt::format("idle time is left out, also of Self %: {}; --idle show puts it back",
                       fmt::join(words, ", "));
}

// What a newcomer would ask about the first rows of a table.
void explain_rows(std::span<const Row> rows, const trace::Trace& trace, std::vector<std::string>& remarks) {
    constexpr size_t kFirstRows = 3;
    rows = rows.first(std::min(rows.size(), kFirstRows));
    const auto rough = std::ranges::find_if(rows, [&](const Row& row) {
        return row.estimated() && row.timed_calls() > 0 && row.mean_ns() < trace.timed_call_cost_ns() / 2;
    });
    if (rough != rows.end()) {
        remarks.push_back(fmt::format(
            "the estimate for {} is rough, since its calls are shorter than a probe; `luge record --sample "
            "1000` and `luge tree` check it",
            trace.names[rough->name].text));
    }
    const auto unnamed = std::ranges::find_if(
        rows, [&](const Row& row) { return analysis::lacks_symbol(trace, trace.names[row.name]); });
    if (unnamed != rows.end()) {
        remarks.push_back(
            fmt::format("the file {} is stripped; its debug symbols, such as Debian's -dbgsym package, "
                        "name its functions with no new recording",
                        trace.module_name(unnamed->name)));
    }
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    analysis::Filter filter = parse_filter(arguments);
    const trace::Trace trace = open_trace(arguments);
    const analysis::Selection selection(trace, std::move(filter));
    analysis::Statistics statistics = analysis::compute_statistics(selection);
    std::vector<Row>& rows = statistics.rows;
    if (rows.empty()) explain_nothing(selection);

    std::vector<std::string> remarks;
    const bool chooses_rows = format == Format::kTable && !selection.filter().chooses_names();
    if (chooses_rows) leave_out_flows(rows, trace);
    const std::optional<std::string> idle = arguments.value("--idle");
    if (idle ? idle == "hide" : chooses_rows && analysis::has_idle_threads(selection, statistics)) {
        if (std::vector<Row> taken = analysis::take_idle_time(statistics, trace); !taken.empty())
            remarks.push_back(idle_remark(std::move(taken), trace));
    }

    const std::string sort = arguments.value("--sort").value_or("self");
    const bool as_rocprof = format == Format::kCsv && !arguments.has("--sort");
    sort_rows(rows, trace, as_rocprof ? kCsvOrder : analysis::sort_key(sort));

    const double summed_ns = formats::summed_time(rows);
    if (rows.size() > limit) {
        remarks.push_back(
            fmt::format("{} left out; --limit 0 shows all", format_count(rows.size() - limit, "more row")));
        rows.resize(limit);
    }
    if (!removed_names(trace).empty()) {
        if (format == Format::kTable)
            remarks.emplace_back(
                "≥ marks a function whose probes were taken out. Its later time is in its callers' self "
                "time");
    } else if (statistics.counted_calls_left_out > 0) {
        remarks.push_back(*counted_calls_remark(selection));
    } else if (format == Format::kTable && std::ranges::any_of(rows, &Row::estimated)) {
        remarks.emplace_back(
            "~ marks an estimate from a tiny function's first calls, less their probes, which p50, p99 and "
            "Max include. The rest were only counted, so their time is also in their callers' self time, "
            "which is too high by as much; `luge record --all` times them");
    }

    if (format == Format::kTable) explain_rows(rows, trace, remarks);

    Output output(output_path(arguments, trace));
    if (format == Format::kJson) print_json(output, trace, statistics);
    if (format == Format::kCsv) formats::write_statistics_csv(trace, rows, output, summed_ns);
    if (format == Format::kTable && !rows.empty()) print_table(output, trace, statistics, sort);
    print_remarks(output, format, remarks);
    warn_about(selection);
    return 0;
}

}  // namespace

Command stats_command() {
    Option sort{"--sort", "KEY", "Order of the rows", 's'};
    for (const analysis::SortKey& key : analysis::sort_keys()) sort.choices.emplace_back(key.name);
    const Option idle{.name = "--idle",
                      .value = "WHAT",
                      .help = "Sleeps, polls and waits for work, which a table hides if threads sit idle",
                      .choices = {"show", "hide"}};
    return {.name = "stats",
            .summary = "Show where the time went, by name",
            .operands = {trace_operand()},
            .options = joined({{sort, idle}, report_options(kTableRows), filter_options()}),
            .examples = {"luge stats", "luge stats --sort p99 --only 'sqlite3Btree*'",
                         "luge stats --from 1s --to 1.2s --format json"},
            .run = run};
}

}  // namespace luge::cli
