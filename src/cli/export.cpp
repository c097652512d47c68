// `luge export`: writes a trace in another tool's format.
#include <algorithm>

#include "analysis/call_census.h"
#include "analysis/heap/heap_view.h"
#include "analysis/profile/profile.h"
#include "cli/commands.h"
#include "cli/export_parts.h"
#include "cli/heap/heap_report.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "formats/exporters.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::Selection;
using formats::Exporter;

std::vector<std::string> format_names() {
    std::vector<std::string> names;
    for (const Exporter& exporter : formats::kExporters) names.emplace_back(exporter.name);
    return names;
}

const Exporter& choose_exporter(const Arguments& arguments) {
    const std::optional<std::string> name = arguments.value("--format");
    for (const Exporter& exporter : formats::kExporters) {
        const bool has_suffix =
            !exporter.suffix.empty() && arguments.value("--output").value_or("").ends_with(exporter.suffix);
        if (name ? name == exporter.name : has_suffix) return exporter;
    }
    throw UsageError("say which format to write with --format: {}", fmt::join(format_names(), ", "));
}

// Raises the least duration until the calls fit the limit, and returns a remark if it had to.
std::optional<std::string> keep_longest(std::optional<Selection>& selection, uint64_t limit) {
    const uint64_t calls = analysis::count_calls(*selection);
    if (calls <= limit) return std::nullopt;
    analysis::Filter filter = selection->filter();
    const uint64_t instants = analysis::count_instants(*selection);
    filter.keeps_instants = instants <= limit / 2;
    const uint64_t room = filter.keeps_instants ? limit - instants : limit;
    filter.min_duration = std::max(filter.min_duration, analysis::duration_for_at_most(*selection, room));
    std::string remark = fmt::format(
        "left out {}the calls shorter than {}, since all {} would be more than the limit of {}; to see them, "
        "export a time range with --from and --to, or everything with --limit 0",
        filter.keeps_instants ? "" : "marks, events, counters and ", format_duration(filter.min_duration),
        format_count(calls), format_count(limit));
    selection.emplace(selection->trace(), std::move(filter), Selection::Ends::kEverywhere);
    return remark;
}

void check_usage(const Arguments& arguments, const Exporter& exporter) {
    const bool weighs_heap =
        analysis::parse_heap_measure(arguments.value("--value").value_or("")).has_value();
    if (arguments.has("--value") && !(weighs_heap ? exporter.sums : exporter.has_value))
        throw UsageError("--value has no meaning for --format {}", exporter.name);
    if (writes_to_file(arguments)) return;
    if (exporter.write == nullptr)
        throw UsageError("--format {} needs a path to write to: add -o run{}", exporter.name,
                         exporter.suffix);
    if (exporter.is_binary && Output("-").is_terminal())
        throw UsageError("--format {} is not for a terminal: add -o trace{}", exporter.name, exporter.suffix);
}

int run(const Arguments& arguments) {
    const Exporter& exporter = choose_exporter(arguments);
    check_usage(arguments, exporter);
    formats::ExportOptions options{.count_calls = arguments.value("--value") == "calls",
                                   .levels = parse_depth(arguments)};
    const uint64_t limit = parse_limit(arguments, exporter.most_calls);
    analysis::Filter filter = parse_filter(arguments);
    filter.keeps_instants = filter.with_annotations = !exporter.sums;
    filter.with_background = exporter.has_background;

    const trace::Trace trace = open_trace(arguments);
    if (!exporter.sums) require_timeline(trace, fmt::format("the format `{}`", exporter.name));
    std::optional<Selection> selection(
        std::in_place, trace, std::move(filter),
        exporter.sums ? Selection::Ends::kWhereNeeded : Selection::Ends::kEverywhere);
    const std::optional<analysis::HeapMeasure> measure =
        analysis::parse_heap_measure(arguments.value("--value").value_or(""));
    const analysis::HeapProfile heap = measure ? build_heap_profile(*selection) : analysis::HeapProfile();
    const analysis::HeapView view{heap, measure.value_or(analysis::HeapMeasure::kPeak)};
    if (measure) options.heap = &view;
    if (measure) warn_about_unhooked(trace);
    if (!measure) analysis::refuse_early_if_too_deep(*selection);
    if (!measure && !analysis::has_selected_span(*selection) &&
        !(exporter.sums && (analysis::has_samples(*selection) || !selection->sum_blocks().empty())))
        explain_nothing(*selection);
    const std::string path = export_path(arguments, exporter, trace);
    std::optional<Output> output;
    if (exporter.write != nullptr) output.emplace(path);
    const std::optional<std::string> counted =
        exporter.sums ? std::nullopt : counted_calls_remark(*selection);
    const std::optional<std::string> thinned =
        !exporter.sums && limit < UINT64_MAX ? keep_longest(selection, limit) : std::nullopt;
    const formats::Exported exported = output ? exporter.write(*selection, options, *output)
                                              : export_files(arguments, exporter, *selection, options);
    if (output) output->flush();

    if (path != "-") {
        tell(fmt::format("wrote {} to {} ({}); open it with {}",
                         format_count(exported.calls, measure ? "block" : "call"),
                         output ? path : exported.path,
                         format_size(output ? output->bytes_written() : exported.bytes), exporter.viewer));
    }
    if (thinned) tell(*thinned);
    for (const std::string& remark : exported.remarks) tell(remark);
    if (counted) tell(*counted);
    warn_about(*selection);
    return 0;
}

}  // namespace

Command export_command() {
    return {
        .name = "export",
        .summary = "Write a trace for another tool",
        .operands = {trace_operand()},
        .options = joined(
            {{{.name = "--format", .value = "FORMAT", .help = "One of", .choices = format_names()},
              {"--output", "PATH", "Write here, and not to standard output (-)", 'o'},
              {"--limit", "N", "Keep a timeline's N longest calls; 0 for all", 'n'},
              {"--depth", "N", "Only the first N levels; 0 for all"},
              {.name = "--value",
               .value = "VALUE",
               .help = "What weighs a call path; all but the first two need --heap",
               .choices = {"time", "calls", "peak", "live", "leaks", "bytes", "allocations", "temporary"}}},
             filter_options()}),
        .examples = {"luge export --format perfetto --min-duration 10us -o app.pftrace",
                     "luge export --format flamegraph -o app.svg",
                     "luge export --format otf2 -o 'otf2/%pid%/'"},
        .run = run};
}

}  // namespace luge::cli
