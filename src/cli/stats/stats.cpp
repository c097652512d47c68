// `luge stats`: where did the time go, by name?
#include <algorithm>

#include "analysis/name_matching.h"
#include "analysis/statistics_order.h"
#include "cli/commands.h"
#include "cli/event_columns.h"
#include "cli/profile_cells.h"
#include "cli/reading.h"
#include "cli/spread_columns.h"
#include "cli/stats/lines_report.h"
#include "cli/stats/values_report.h"
#include "cli/table.h"
#include "formats/event_fields.h"
#include "formats/statistics_csv.h"
#include "formats/statistics_json.h"
#include "support/ascii.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using Row = analysis::NameStatistics;

constexpr uint64_t kTableRows = 30;

// The order of rocprofv3's files.
constexpr analysis::SortKey kCsvOrder = {"",
                                         [](const Row& row) { return static_cast<double>(row.summed_ns); }};

void print_json(Output& output, const trace::Trace& trace, const analysis::Statistics& statistics,
                const SpreadColumns& spread) {
    JsonReport report(output);
    const formats::EventFields events(trace);
    for (const Row& row : statistics.rows) {
        Json::Members members = formats::statistics_json(trace, row);
        events.add_json(members, row);
        spread.add_json(members, row);
        report.add(members);
    }
    Json::Members whole = formats::whole_json(statistics.whole);
    events.add_whole_json(whole, statistics.whole);
    spread.add_whole_json(whole);
    report.finish(trace, whole);
}

// Nothing if the key is one of those that every trace has.
std::optional<trace::NameId> event_to_sort_by(const trace::Trace& trace, const std::string& key) {
    std::vector<std::string_view> keys;
    for (const analysis::SortKey& known : analysis::sort_keys()) keys.push_back(known.name);
    if (std::ranges::count(keys, key) > 0) return std::nullopt;
    const analysis::EventList list(trace);
    if (const std::optional<trace::NameId> event = list.find(trace, without_spaces_around(key))) return event;
    for (trace::NameId event : list.events) keys.emplace_back(trace.names[event].text);
    throw UsageError("--sort cannot be '{}': choose one of {}", key, fmt::join(keys, ", "));
}

// The CPU runs a call's work beside its two probes, which blurs its duration by about as much as they cost.
std::vector<Cell> duration_cells(const Row& row) {
    const auto blur_ns = static_cast<uint64_t>(2 * row.probe_ns);
    // A rarely chosen call now and then finds its probes out of the caches, which takes up to this long.
    constexpr uint64_t kColdProbesNs = 1000;
    const uint64_t p99_ns = row.percentile_ns(99);
    const bool has_cold_tail = row.counted_calls > 0 && blur_ns > 0 && p99_ns < kColdProbesNs;
    const double mean_error_ns =
        row.is_estimated ? static_cast<double>(row.total_error_ns()) / static_cast<double>(row.calls) : 0;
    auto single = [&](uint64_t time_ns) {
        const auto time = static_cast<double>(time_ns);
        return time_cell(time, std::max(time_ns < 10 * blur_ns ? blur_ns : 0,
                                        static_cast<uint64_t>(time * row.luge_share / 4)));
    };
    return {row.mean_is_sampled ? time_cell(row.mean_ns(), std::llround(mean_error_ns))
                                : single(std::llround(row.mean_ns())),
            single(row.percentile_ns(50)),
            has_cold_tail ? upper_bound_cell(static_cast<double>(p99_ns), blur_ns) : single(p99_ns),
            row.counted_calls > 0 ? Cell{"≥" + format_duration(row.max_ns()), Style::kNotable}
                                  : single(row.max_ns())};
}

void print_table(Output& output, const trace::Trace& trace, const analysis::Statistics& statistics,
                 std::string_view sort, const EventColumns& events, const SpreadColumns& spread) {
    analysis::TimeSplit shown;
    for (const Row& row : statistics.rows) shown.add(row.self);
    const SplitColumns split(shown, sort);
    const bool has_errors = std::ranges::any_of(
        statistics.rows, [](const Row& row) { return is_rough(row.self_ns, row.self_error_ns()); });
    // The column that the rows are sorted by always stays.
    auto drop_order = [&](std::string_view key, int order) { return key == sort ? 0 : order; };
    std::vector<TableColumn> columns = {{"Self %"}, {"Self"}};
    if (has_errors) columns.push_back({"±", TableColumn::kNumber, 6});
    spread.add_headings(columns);
    events.add_headings(columns);
    split.add_headings(columns, 7);
    columns.insert(columns.end(), {{"Total"},
                                   {"Calls"},
                                   {"Mean", TableColumn::kNumber, drop_order("mean", 5)},
                                   {"p50", TableColumn::kNumber, drop_order("p50", 1)},
                                   {"p99", TableColumn::kNumber, drop_order("p99", 3)},
                                   {"Max", TableColumn::kNumber, drop_order("max", 4)},
                                   {"Module", TableColumn::kText, 2},
                                   {"Name", TableColumn::kName}});
    const size_t width = columns.size();
    Table table(output, std::move(columns));
    for (const Row& row : statistics.rows) {
        const trace::Name& name = trace.names[row.name];
        const bool has_times = name.role == trace::Role::kCall && row.has_times();
        const uint64_t error_ns = row.has_all_time ? row.self_error_ns() : 0;
        auto time = [&](uint64_t time_ns, uint64_t error) {
            return !has_times         ? Cell{"-"}
                   : row.has_all_time ? time_cell(time_ns, error)
                                      : Cell{"≥" + format_duration(time_ns), Style::kNotable};
        };
        const Cell none{"-"};
        // A thread is also off the CPU outside any call, so that time is no share of theirs.
        const bool has_share =
            has_times && name.kind != trace::Kind::kSched && name.kind != trace::Kind::kLuge;
        std::vector<Cell> cells = {
            has_share ? share_cell(row.self_ns, error_ns, statistics.whole.total_ns) : none,
            time(row.self_ns, error_ns)};
        if (has_errors) cells.push_back(error_cell(row.self_ns, error_ns));
        spread.add_cells(cells, row, row.has_estimated_calls);
        events.add_cells(cells, row);
        split.add_cells(cells, row.self, row.self_ns, error_ns);
        cells.push_back(time(row.total_ns, row.total_error_ns()));
        cells.push_back(calls_cell(row, row.has_estimated_calls, name.removed.has_value()));
        if (has_times && row.timed_calls > 0)
            std::ranges::move(duration_cells(row), std::back_inserter(cells));
        cells.resize(width - 2, none);
        cells.push_back({std::string(trace.module_name(row.name)), Style::kFaint});
        cells.push_back(name_cell(name));
        table.add(std::move(cells));
    }
    table.finish();
}

// The ends of arrows are neither calls nor anything that the program did.
void leave_out_flows(std::vector<Row>& rows, const trace::Trace& trace) {
    auto is_flow = [&](const Row& row) { return trace.names[row.name].role == trace::Role::kFlow; };
    if (!std::ranges::all_of(rows, is_flow)) std::erase_if(rows, is_flow);
}

std::string idle_remark(std::span<const std::pair<trace::NameId, uint64_t>> idle, const trace::Trace& trace) {
    constexpr size_t kNamed = 3;
    std::vector<std::string> words;
    for (const auto& [name, time_ns] : idle.first(std::min(idle.size(), kNamed)))
        words.push_back(fmt::format("{} in {}", format_duration(time_ns), trace.names[name].text));
    if (idle.size() > kNamed) words.emplace_back("and less in others");
    return fmt::format("idle time is left out, also of Self %: {}; --idle show puts it back",
                       fmt::join(words, ", "));
}

// What a newcomer would ask about the first rows of a table.
void explain_rows(std::span<const Row> rows, const trace::Trace& trace, std::vector<std::string>& remarks) {
    constexpr size_t kFirstRows = 3;
    rows = rows.first(std::min(rows.size(), kFirstRows));
    if (std::ranges::any_of(rows, [&](const Row& row) {
            return trace.names[row.name].meaning == trace::Meaning::kUnattributed;
        }))
        remarks.emplace_back(
            "no samples tell where the unattributed time went; `luge tree` shows in which calls it lies");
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
    if (arguments.has("--lines") && (arguments.has("--sort") || arguments.has("--idle")))
        throw UsageError("--lines shows time on the CPU, the most first: leave out --sort and --idle");
    if (arguments.has("--ignore-literals") && !arguments.has("--by"))
        throw UsageError("--ignore-literals has no effect without --by");
    if (arguments.has("--by") && (arguments.has("--lines") || arguments.has("--idle")))
        throw UsageError("--by shows whole calls: leave out --lines and --idle");
    if (arguments.has("--across") && (arguments.has("--by") || arguments.has("--lines")))
        throw UsageError("--across divides the rows of names: leave out --by and --lines");
    const trace::Trace trace = open_trace(arguments);
    const std::string sort = arguments.value("--sort").value_or("self");
    const std::optional<trace::NameId> sorted_event = event_to_sort_by(trace, sort);
    if (arguments.has("--by")) {
        const analysis::Selection selection(require_timeline(trace, "--by"), std::move(filter),
                                            analysis::Selection::Ends::kEverywhere);
        report_values(arguments, selection, format, limit);
        warn_about(selection);
        return 0;
    }
    const analysis::Selection selection(trace, std::move(filter));
    if (arguments.has("--lines")) {
        require_timeline(trace, "--lines");
        report_lines(arguments, selection, format, limit);
        warn_about(selection);
        return 0;
    }
    using Figure = SpreadColumns::Figure;
    SpreadColumns spread(arguments, selection,
                         sort == "total"   ? Figure::kTotal
                         : sort == "calls" ? Figure::kCalls
                                           : Figure::kSelf);
    analysis::Statistics statistics = analysis::statistics_of(
        analysis::build_profile(selection, analysis::Hits::kLeftOut, spread.breakdown()), trace);
    std::vector<Row>& rows = statistics.rows;
    if (rows.empty()) explain_nothing(selection);

    std::vector<std::string> remarks;
    const bool chooses_rows = format == Format::kTable && !selection.filter().chooses_names();
    if (chooses_rows) leave_out_flows(rows, trace);
    const std::optional<std::string> idle = arguments.value("--idle");
    const bool hides_idle =
        idle ? idle == "hide" : chooses_rows && analysis::has_idle_threads(selection, statistics);
    if (hides_idle) {
        if (const auto taken = analysis::take_idle_time(statistics); !taken.empty())
            remarks.push_back(idle_remark(taken, trace));
    }

    const bool as_rocprof = format == Format::kCsv && !arguments.has("--sort");
    if (sorted_event)
        sort_rows_by_event(rows, *sorted_event);
    else
        sort_rows(rows, trace, as_rocprof ? kCsvOrder : analysis::sort_key(sort));

    const double summed_ns = formats::summed_time(rows);
    if (rows.size() > limit) {
        remarks.push_back(
            fmt::format("{} left out; --limit 0 shows all", format_count(rows.size() - limit, "more row")));
        rows.resize(limit);
    }
    if (const std::optional<std::string> own = luge_remark(statistics.whole); own && format == Format::kTable)
        remarks.push_back(*own);
    std::vector<const analysis::CallSums*> shown;
    shown.reserve(rows.size());
    for (const Row& row : rows) shown.push_back(&row);
    spread.measure(shown, hides_idle);
    const EventColumns events(trace, sort == "total" ? EventColumns::Part::kTotal : EventColumns::Part::kSelf,
                              sorted_event);
    if (format == Format::kTable) {
        spread.add_remark(remarks);
        events.add_remark(remarks, statistics.whole);
        explain_rows(rows, trace, remarks);
    }

    Output output(output_path(arguments, trace));
    if (format == Format::kJson) print_json(output, trace, statistics, spread);
    if (format == Format::kCsv)
        formats::write_statistics_csv(
            trace, rows, output, summed_ns,
            {spread.csv_heads(), [&](size_t row) { return spread.csv_fields(rows[row]); }});
    if (format == Format::kTable && !rows.empty())
        print_table(output, trace, statistics, sort, events, spread);
    print_remarks(output, format, remarks);
    warn_about(selection);
    return 0;
}

}  // namespace

Command stats_command() {
    Option sort{"--sort", "KEY", "Order of the rows, by a recorded event or by", 's'};
    sort.takes_others = true;
    for (const analysis::SortKey& key : analysis::sort_keys()) sort.choices.emplace_back(key.name);
    const Option idle{.name = "--idle",
                      .value = "WHAT",
                      .help = "Waits that hold nothing up, which a table hides if threads sit idle",
                      .choices = {"show", "hide"}};
    return {.name = "stats",
            .summary = "Show where the time went, by name",
            .operands = {trace_operand()},
            .options = joined({{sort,
                                idle,
                                across_option(),
                                {"--lines", "", "The hottest source lines and loops"},
                                {"--by", "VALUE", "Group calls by this argument, result or annotation"},
                                {"--ignore-literals", "",
                                 "With --by: group texts that differ only in numbers and quoted strings"}},
                               report_options(kTableRows),
                               filter_options()}),
            .examples = {"luge stats", "luge stats --sort p99 --only 'sqlite3Btree*'",
                         "luge stats --lines --under parse", "luge stats --by query_string --ignore-literals",
                         "luge stats --across ranks", "luge stats --from 1s --to 1.2s --format json"},
            .run = run};
}

}  // namespace luge::cli
