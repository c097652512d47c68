// `luge tree`: where did the time go, by call path?
#include <algorithm>
#include <numeric>
#include <ranges>

#include "analysis/name_search.h"
#include "analysis/profile/profile.h"
#include "cli/commands.h"
#include "cli/event_columns.h"
#include "cli/profile_cells.h"
#include "cli/reading.h"
#include "cli/spread_columns.h"
#include "cli/table.h"
#include "formats/event_fields.h"
#include "formats/statistics_csv.h"
#include "formats/statistics_json.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::CallTree;
using analysis::NodeId;

constexpr uint64_t kTableRows = 50;

// The paths with the most time. No node has more than its parent, so they form a tree.
CallTree heaviest_paths(const CallTree& tree, size_t limit) {
    std::vector<NodeId> ids(tree.size() - 1);
    std::iota(ids.begin(), ids.end(), 1);
    std::ranges::nth_element(ids, ids.begin() + static_cast<ptrdiff_t>(limit), {},
                             [&](NodeId id) { return std::pair(~tree[id].sums.total_ns, id); });
    ids.resize(limit);
    std::ranges::sort(ids);
    CallTree heaviest;
    heaviest[CallTree::kRoot].sums = tree[CallTree::kRoot].sums;
    for (NodeId id : ids) {
        const bool outermost = tree[id].parent == CallTree::kRoot;
        const NodeId parent =
            outermost ? CallTree::kRoot : std::ranges::lower_bound(ids, tree[id].parent) - ids.begin() + 1;
        heaviest[heaviest.child(parent, tree[id].name)].sums = tree[id].sums;
    }
    return heaviest;
}

// Where timed calls are divided among paths by an estimate, their time is too.
uint64_t error_on_path(const analysis::CallSums& sums, uint64_t time_ns, uint64_t error_ns) {
    if (sums.counted_calls > 0 || sums.calls == 0) return error_ns;
    const double share =
        std::min(static_cast<double>(sums.calls_error()) / static_cast<double>(sums.calls), 1.0);
    return std::max(error_ns, static_cast<uint64_t>(share * static_cast<double>(time_ns)));
}

// A row that joins all paths of a counted function has none of their errors.
void clear_errors_of_whole_names(CallTree& tree, std::span<const uint64_t> calls_by_name) {
    for (NodeId id = 1; id < tree.size(); id++) {
        analysis::CallSums& sums = tree[id].sums;
        if (sums.counted_calls > 0 && sums.calls == calls_by_name[tree[id].name]) sums.calls_variance = 0;
    }
}

void print_table(Output& output, const trace::Trace& trace, const CallTree& tree, const EventColumns& events,
                 const SpreadColumns& spread) {
    uint32_t deepest = 0;
    analysis::TimeSplit shown;
    bool has_errors = false;
    tree.walk([&](NodeId id, uint32_t depth) {
        deepest = std::max(deepest, depth);
        const analysis::CallSums& sums = tree[id].sums;
        if (depth == 0) shown.add(sums.total);
        has_errors |= is_rough(sums.total_ns, error_on_path(sums, sums.total_ns, sums.total_error_ns()));
    });
    const Indentation indentation(output, deepest);
    const SplitColumns split(shown, "");
    std::vector<TableColumn> columns = {{"Total %"}, {"Total"}};
    if (has_errors) columns.push_back({"±", TableColumn::kNumber, 1});
    spread.add_headings(columns);
    events.add_headings(columns);
    split.add_headings(columns, 2);
    columns.insert(columns.end(),
                   {{"Self", TableColumn::kNumber, 3}, {"Calls"}, {"Name", TableColumn::kName}});
    Table table(output, std::move(columns));
    tree.walk([&](NodeId id, uint32_t depth) {
        const analysis::CallSums& sums = tree[id].sums;
        const trace::Name& name = trace.names[tree[id].name];
        const uint64_t error_ns = error_on_path(sums, sums.total_ns, sums.total_error_ns());
        const bool has_share = name.kind != trace::Kind::kSched && name.kind != trace::Kind::kLuge;
        std::vector<Cell> cells = {
            has_share ? share_cell(sums.total_ns, error_ns, tree[CallTree::kRoot].sums.total_ns) : Cell{"-"},
            time_cell(sums.total_ns, error_ns)};
        if (has_errors) cells.push_back(error_cell(sums.total_ns, error_ns));
        spread.add_cells(cells, sums, sums.has_rough_calls());
        events.add_cells(cells, sums);
        split.add_cells(cells, sums.total, sums.total_ns, error_ns);
        cells.push_back(time_cell(sums.self_ns, error_on_path(sums, sums.self_ns, sums.self_error_ns())));
        cells.push_back(calls_cell(sums, sums.has_rough_calls(), name.removed.has_value()));
        cells.push_back(name_cell(name));
        cells.back().indent = indentation.at(depth);
        table.add(std::move(cells));
    });
    table.finish();
}

// Rows point to their parents rather than nest, so that any parser can take any depth.
void print_rows(Output& output, Format format, const trace::Trace& trace, const CallTree& tree,
                const SpreadColumns& spread) {
    const formats::EventFields events(trace);
    std::optional<JsonReport> report;
    if (format == Format::kJson) {
        report.emplace(output);
    } else {
        output.write(
            R"("Id","Parent","Depth","Name","Kind","Module","Calls","TotalNs","SelfNs","Samples","TimedCalls")");
        output.print("{},\"CallsError\"{}{}\n", formats::kTimeHeads, events.csv_heads(), spread.csv_heads());
    }
    uint64_t row = 0;
    std::vector<uint64_t> open_rows;
    tree.walk([&](NodeId id, uint32_t depth) {
        const analysis::CallSums& sums = tree[id].sums;
        const trace::Name& name = trace.names[tree[id].name];
        open_rows.resize(depth);
        if (report) {
            Json::Members members = {{"id", row},
                                     {"parent", depth > 0 ? Json(open_rows.back()) : Json()},
                                     {"depth", depth},
                                     {"name", name.text},
                                     {"kind", trace::kind_name(name.kind)},
                                     {"module", Json::if_known(trace.module_name(name.id))},
                                     {"calls", sums.calls},
                                     {"total_ns", sums.total_ns},
                                     {"self_ns", sums.self_ns},
                                     {"samples", sums.samples},
                                     {"timed_calls", sums.calls - sums.counted_calls},
                                     {"calls_error", sums.calls_error()}};
            formats::add_time_json(members, sums);
            events.add_json(members, sums);
            spread.add_json(members, sums);
            report->add(members);
        } else {
            output.print("{},{},{},{},\"{}\",{},{},{},{},{},{}{},{}{}\n", row,
                         depth > 0 ? std::to_string(open_rows.back()) : "", depth, csv_string(name.text),
                         trace::kind_name(name.kind), csv_string(trace.module_name(name.id)), sums.calls,
                         sums.total_ns, sums.self_ns, sums.samples, sums.calls - sums.counted_calls,
                         formats::time_fields(sums), sums.calls_error(),
                         events.csv_fields(sums) + spread.csv_fields(sums));
        }
        open_rows.push_back(row++);
    });
    if (!report) return;
    Json::Members whole = formats::whole_json(tree[CallTree::kRoot].sums);
    events.add_whole_json(whole, tree[CallTree::kRoot].sums);
    spread.add_whole_json(whole);
    report->finish(trace, whole);
}

std::vector<uint8_t> mark_callees(const trace::Trace& trace, const std::string& glob) {
    std::vector<uint8_t> marked = analysis::match_names(trace, {&glob, 1});
    if (std::ranges::count(marked, 1) == 0)
        throw Error("{}", analysis::explain_no_match(trace, "--callers", glob));
    return marked;
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    const uint32_t levels = parse_depth(arguments).value_or(UINT32_MAX);
    analysis::Filter filter = parse_filter(arguments);
    const trace::Trace trace = open_trace(arguments);
    const analysis::Selection selection(trace, std::move(filter));

    const std::optional<std::string> callee = arguments.value("--callers");
    const std::vector<uint8_t> marked = callee ? mark_callees(trace, *callee) : std::vector<uint8_t>();
    SpreadColumns spread(arguments, selection, SpreadColumns::Figure::kTotal);
    CallTree tree = analysis::cut_to_depth(
        analysis::build_profile(selection, analysis::Hits::kLeftOut, spread.breakdown()).tree,
        callee ? UINT32_MAX : levels);
    std::vector<uint64_t> calls_by_name(trace.names.size());
    for (NodeId id = 1; id < tree.size(); id++) calls_by_name[tree[id].name] += tree[id].sums.calls;
    std::vector<std::string> remarks;
    // The levels of a recursion would fill the table. With --depth, levels are what was asked for.
    std::set<trace::NameId> folded_names;
    if (format == Format::kTable && !arguments.has("--unfold") && !arguments.has("--depth")) {
        analysis::FoldedTree folded = analysis::fold_recursion(tree);
        tree = std::move(folded.tree);
        folded_names = std::move(folded.recursive_names);
    }
    if (callee) tree = analysis::callers_of(tree, marked, levels);
    if (selection.filter().is_empty() && (callee || !folded_names.empty()))
        clear_errors_of_whole_names(tree, calls_by_name);
    const size_t paths = tree.size() - 1;
    if (paths == 0) explain_nothing(selection);

    if (callee && format == Format::kTable)
        remarks.emplace_back(
            "each row calls the one that it hangs under, with the calls and time that came that way");
    if (paths > limit) {
        tree = heaviest_paths(tree, limit);
        remarks.push_back(fmt::format("{} left out; --limit 0 shows all, and --under NAME one part",
                                      format_count(paths - limit, "lighter path")));
    }
    if (std::ranges::any_of(std::views::iota(NodeId{1}, static_cast<NodeId>(tree.size())),
                            [&](NodeId id) { return folded_names.contains(tree[id].name); }))
        remarks.emplace_back("a function's calls of itself share its row; --unfold shows each level");
    if (const std::optional<std::string> own = luge_remark(tree[CallTree::kRoot].sums);
        own && format == Format::kTable && !callee)
        remarks.push_back(*own);
    std::vector<const analysis::CallSums*> shown;
    for (NodeId id = 1; id < tree.size() && spread.breakdown() != nullptr; id++)
        shown.push_back(&tree[id].sums);
    spread.measure(shown);
    const EventColumns events(trace, EventColumns::Part::kTotal);
    if (format == Format::kTable) spread.add_remark(remarks);
    if (format == Format::kTable && !callee) events.add_remark(remarks, tree[CallTree::kRoot].sums);

    Output output(output_path(arguments, trace));
    if (format != Format::kTable) print_rows(output, format, trace, tree, spread);
    if (format == Format::kTable && paths > 0) print_table(output, trace, tree, events, spread);
    print_remarks(output, format, remarks);
    warn_about(selection);
    return 0;
}

}  // namespace

Command tree_command() {
    return {.name = "tree",
            .summary = "Show where the time went, by call path",
            .operands = {trace_operand()},
            .options = joined({{{"--callers", "NAME", "Turn the tree upside down: who calls NAME?"},
                                {"--depth", "N", "Only the first N levels"},
                                {"--unfold", "", "Give each level of a recursion a row of the table"},
                                across_option()},
                               report_options(kTableRows),
                               filter_options()}),
            .examples = {"luge tree", "luge tree --under sqlite3_step --depth 3",
                         "luge tree --callers sqlite3Malloc"},
            .run = run};
}

}  // namespace luge::cli
